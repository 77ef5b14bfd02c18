// Builds a block from its settings. A new kernel or family is named in the matching source file.
#pragma once

#include <memory>

#include "model/block.hpp"

namespace mdplm {

// Null if the kind is not a kernel's
std::unique_ptr<Kernel> make_kernel(const Settings& settings);
std::unique_ptr<Response> make_response(const Settings& settings);

}  // namespace mdplm
