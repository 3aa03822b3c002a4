#include "dl4j/object.h"

#include <cctype>
#include <ranges>

namespace dl4cpp::interop::dl4j {
namespace {

/// These change no result in any class.
constexpr std::string_view kHarmless =
    "@class layerName "
    // These choose how DL4J uses memory and which kernels it calls.
    "cacheMode inferenceWorkspaceMode trainingWorkspaceMode helperAllowFallback helperCountFail initializedHelper "
    "cudnnAllowFallback cudnnAlgoMode cudnnFwdAlgo cudnnBwdDataAlgo cudnnBwdFilterAlgo "
    // These served its builder.
    "timeDistributedFormat validateOutputLayerConfig "
    // These gave the first values of parameters, which the file has replaced.
    "dist distRecurrent gainInit paramWeightInit visibleBiasInit weightInit weightInitRecurrent weightInitFnRecurrent "
    // DL4J itself ignores these since beta4.
    "backprop legacyBatchScaledL2 pretrain";

constexpr size_t kMaxKeysShown = 10;

}  // namespace

bool alike(std::string_view a, std::string_view b) {
  const auto letters = std::views::filter([](char c) { return c != '_'; }) |
                       std::views::transform([](char c) { return std::tolower(static_cast<unsigned char>(c)); });
  return std::ranges::equal(a | letters, b | letters);
}

Object Object::unnamed(Reader& reader, const Node& node, std::string role) {
  if (!node.isMap()) node.expected("an object");
  Object object(reader, node);
  object.className_ = std::move(role);
  return reader.viewed_.emplace_back(std::move(object));
}

Object::Object(Reader& reader, const Node& node, std::string_view family) : Object(reader, node) {
  if (const Node* name = node.find("@class")) {
    className_ = name->asString();
    if (className_.starts_with("org.deeplearning4j.") || className_.starts_with("org.nd4j.")) {
      className_.erase(0, className_.rfind('.') + 1);
    }
  } else if (node.isString()) {
    className_ = node.asString();
  } else if (node.isMap() && node.size() == 1) {
    fields_ = &node.entries().front();
    className_ = fields_->key();
  } else {
    node.expected("an object that names its class");
  }

  kind_ = className_;
  if (kind_.ends_with(family)) {
    kind_.resize(kind_.size() - family.size());
  } else if (kind_.starts_with(family)) {
    kind_.erase(0, family.size());
  }
  reader.viewed_.push_back(*this);
}

std::vector<Object> Object::children(std::string_view key, std::string_view family) const {
  std::vector<Object> objects;
  if (const Node* list = find(key)) {
    for (const Node& item : list->items()) objects.emplace_back(*reader_, item, family);
  }
  return objects;
}

const Node* Object::find(std::string_view key) const {
  const Node* value = fields_->find(key);
  if (!value || value->isNull()) return nullptr;
  reader_->read_.insert(value);
  return value;
}

const Node& Object::operator[](std::string_view key) const {
  const Node* value = find(key);
  if (!value) fields_->fail(str(className_, " lacks its ", quote(key)));
  return *value;
}

void Object::ignore(std::string_view keys) const {
  for (const auto key : std::views::split(keys, ' ')) find({key.begin(), key.end()});
}

void Object::allowOnly(std::string_view key, const Node& value) const {
  if (const Node* given = find(key); given && *given != value) refuse(str(key, ' ', *given));
}

bool Object::isSince(Release release) const { return reader_->releases_.isSince(release, className_); }

void Object::refuse(std::string_view feature) const { throw UnsupportedError(str(className_, " with ", feature)); }

void Reader::refuseUnread() const {
  std::vector<std::string> refusals;
  for (const Object& object : viewed_) {
    if (!object.fields_->isMap()) continue;
    object.ignore(kHarmless);
    for (const Node& field : object.fields_->entries()) {
      if (field.isNull() || read_.contains(&field)) continue;
      std::string refusal = str(object.className(), " with the key ", quote(field.key()));
      if (std::ranges::count(refusals, refusal) == 0) refusals.push_back(std::move(refusal));
      // A damaged file may have millions.
      if (refusals.size() == kMaxKeysShown) throw UnsupportedError(join(refusals) + " and so on");
    }
  }
  if (!refusals.empty()) throw UnsupportedError(join(refusals));
}

}  // namespace dl4cpp::interop::dl4j
