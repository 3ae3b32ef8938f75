#pragma once

#include <sstream>

namespace DensityPlugin {

/** Gives a message to the handler of setWarningHandler(), which may throw. So warn before changing anything. */
void sendWarning(const std::string& message);

/** Warns with a message that is the parts in a row. */
template <class... Parts>
void warn(const Parts&... parts) {
    std::ostringstream message;
    (message << ... << parts);
    sendWarning(message.str());
}

} // namespace DensityPlugin
