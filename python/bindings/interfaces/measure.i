%feature("valuewrapper") Measure;
class Measure {
public:
    static Measure distanceProduct(double lengthUnit);
    static Measure distanceSum();
    static Measure inverseSquare();
    static Measure coordination(double r0, int n, int m, double d0, const std::optional<double>& cutoff);
    static Measure gaussian(double sigma, double exponent);
    static Measure custom(const std::string& expression, const std::optional<double>& cutoff);
    std::string getName() const;
    const std::string& getExpression() const;
    double getRange(double radius) const;
    %extend {
        PyObject* listParameters() const {
            Reference dict = own(PyDict_New());
            for (const auto& [name, value] : $self->getParameters())
                PyDict_SetItemString(dict.get(), name.c_str(), own(PyFloat_FromDouble(value)).get());
            return dict.release();
        }
    }
};
