# Writes OUTPUT, a C++ file that holds the text of each of FILES by its name. Run with cmake -P.

set(entries "")
foreach(file IN LISTS FILES)
    get_filename_component(name "${file}" NAME)
    file(READ "${file}" text)
    string(APPEND entries "        {\"${name}\", R\"kernel(${text})kernel\"},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include <map>
#include <string_view>

namespace DensityPlugin {

const std::map<std::string_view, std::string_view>& getKernelFiles() {
    static const std::map<std::string_view, std::string_view> files = {
${entries}    };
    return files;
}

} // namespace DensityPlugin
")
