WITHOUT_GIL(Sampler::take)
WITHOUT_GIL(Sampler::openAnalyzer)
WITHOUT_GIL(~Sampler)
WITHOUT_GIL(stepAndSample)
WITHOUT_GIL(sampleNow)
WITHOUT_GIL(sampleIfDue)

%{
#include "samples/Sampler.h"
%}
%typemap(in) const std::vector<Sampler*>& (std::vector<Sampler*> samplers) {
    for (Py_ssize_t k = 0; k < PyList_Size($input); k++)
        if (!SWIG_IsOK(SWIG_ConvertPtr(PyList_GET_ITEM($input, k), reinterpret_cast<void**>(&samplers.emplace_back()),
                                       $descriptor(Sampler*), 0)))
            SWIG_exception_fail(SWIG_TypeError, "expected a list of Samplers");
    $1 = &samplers;
}
class Sampler {
public:
    Sampler(const std::vector<int>& atoms, int64_t interval, int capacity, bool anyImage);
    ~Sampler();
    int getNumWaiting() const;
    bool isFull() const;
    void take(Results& placed);
    Analyzer& openAnalyzer(OpenMM::Context& context);
};
%inline %{
int stepAndSample(OpenMM::Context& context, const std::vector<Sampler*>& samplers, int numSteps) {
    return Sampler::step(context, samplers, numSteps);
}
void sampleIfDue(OpenMM::Context& context, const std::vector<Sampler*>& samplers) {
    Sampler::sampleIfDue(context, samplers);
}
void sampleNow(OpenMM::Context& context, const std::vector<Sampler*>& samplers) {
    Sampler::sample(context, samplers);
}
%}
