#include "LinkedContexts.h"
#include <mutex>
#include <utility>

namespace DensityPlugin {

namespace {

/** A Context's entry in the list of all. It is a listener only so that the Context deletes it. */
class Connection : public OpenMM::ComputeContext::ReorderListener {
public:
    Connection(OpenMM::ComputeContext& context, const void* handle) : handle(handle), outermost(&context) {
        const std::lock_guard<std::mutex> lock(mutex);
        for (const Connection* other = newest; other != nullptr; other = other->older)
            if (other->handle == handle)
                outermost = other->outermost;
        older = std::exchange(newest, this);
    }
    ~Connection() override {
        const std::lock_guard<std::mutex> lock(mutex);
        Connection** link = &newest;
        while (*link != this)
            link = &(*link)->older;
        *link = older;
    }
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;

    void execute() override {}
    OpenMM::ComputeContext& getOutermost() const { return *outermost; }

private:
    // Neither has a destructor to run, so a Context may outlive this library's static objects.
    static inline std::mutex mutex;
    static inline Connection* newest = nullptr;

    const void* handle;
    OpenMM::ComputeContext* outermost;
    Connection* older = nullptr;
};

} // namespace

void noteConnection(OpenMM::ComputeContext& context, const void* connection) {
    context.addReorderListener(new Connection(context, connection));
}

OpenMM::ComputeContext& findOutermostContext(OpenMM::ComputeContext& context) {
    for (const auto* listener : context.getReorderListeners())
        if (const auto* connection = dynamic_cast<const Connection*>(listener))
            return connection->getOutermost();
    return context; // It is older than the plugin, and so holds none of its Forces.
}

} // namespace DensityPlugin
