#include "table/formats/xml.h"

#include <expat.h>

#include <exception>
#include <memory>

#include "dl4cpp/core/text.h"

namespace dl4cpp::data {
namespace {

std::string_view localName(std::string_view name) { return name.substr(name.find(':') + 1); }

struct Reader {
  /// No exception may pass through Expat, so it is kept until that has returned.
  static void onTag(void* self, const char* name, const char** attributes) {
    Reader& reader = *static_cast<Reader*>(self);
    try {
      if (!reader.error) reader.visit({localName(name), attributes, reader.text});
    } catch (...) {
      reader.error = std::current_exception();
      XML_StopParser(reader.parser.get(), XML_FALSE);
    }
    reader.text.clear();
  }

  const std::function<void(const XmlTag&)>& visit;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser{XML_ParserCreate(nullptr), XML_ParserFree};
  std::string text;
  std::exception_ptr error;
};

}  // namespace

std::string_view XmlTag::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; pair != nullptr && *pair != nullptr; pair += 2) {
    if (localName(pair[0]) == attribute) return pair[1];
  }
  return {};
}

void readXml(std::string_view xml, const Place& place, const std::function<void(const XmlTag&)>& visit) {
  Reader reader{visit};
  XML_Parser parser = reader.parser.get();
  XML_SetUserData(parser, &reader);
  XML_SetElementHandler(parser, Reader::onTag,
                        [](void* self, const char* name) { Reader::onTag(self, name, nullptr); });
  XML_SetCharacterDataHandler(
      parser, [](void* self, const char* text, int size) { static_cast<Reader*>(self)->text.append(text, size); });
  if (XML_Parse(parser, xml.data(), static_cast<int>(xml.size()), XML_TRUE) == XML_STATUS_OK) return;
  if (reader.error) std::rethrow_exception(reader.error);
  throw InputError(place, str("its XML is damaged: ", XML_ErrorString(XML_GetErrorCode(parser)), '.'));
}

}  // namespace dl4cpp::data
