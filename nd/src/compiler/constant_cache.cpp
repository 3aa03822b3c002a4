#include "compiler/constant_cache.h"

namespace dl4cpp::nd::compiler {

size_t ConstantCache::Hash::operator()(const ConstantKey& key) const {
  size_t hash = std::hash<std::string>()(key.literal) ^ std::hash<const void*>()(key.array);
  for (const CachedConstant* input : key.inputs) hash = 31 * hash + std::hash<const void*>()(input);
  // Parameters may all be views of one array, and then only their offsets tell them apart.
  for (const Argument& argument : key.arguments) hash = 31 * hash + argument.layout.offset;
  return hash;
}

std::shared_ptr<CachedConstant> ConstantCache::intern(ConstantKey key,
                                                      std::vector<std::shared_ptr<const void>> sources) {
  if (constants_.size() >= nextSweep_) {
    std::erase_if(constants_, [](const auto& entry) { return entry.second.expired(); });
    nextSweep_ = 2 * constants_.size() + 1;
  }
  std::weak_ptr<CachedConstant>& entry = constants_[std::move(key)];
  std::shared_ptr<CachedConstant> constant = entry.lock();
  if (!constant) entry = constant = std::make_shared<CachedConstant>(CachedConstant{std::move(sources)});
  return constant;
}

}  // namespace dl4cpp::nd::compiler
