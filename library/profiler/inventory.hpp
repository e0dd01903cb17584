// What is installed: the ops' declarations, and their instances on a device.
#pragma once

#include <string>
#include <vector>

#include "ops/declaration.hpp"
#include "settings.hpp"

namespace ck::profiler {

using runtime::Declaration;

// Of an op as selections name it, such as conv2d_fwd. Null if there is none.
const Declaration* declaration_of(std::string_view op);

// The instances of an op that can run on a device; those of the first part for a composed op.
std::vector<const ck_instance*> built_instances(const std::string& op, ck_device device);

// The built ops, separated by ", ".
std::string built_ops(ck_device device);

// The same instances, but fails if there is none.
std::vector<const ck_instance*> required_instances(const std::string& op, ck_device device);

// A built instance with the data types that were asked for, and the one that --instance names if
// that has them. It supplies the defaults.
const ck_instance& find_model(const std::string& op, const Settings& settings, ck_device device);

}  // namespace ck::profiler
