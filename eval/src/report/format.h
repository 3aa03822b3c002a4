#pragma once

#include <string>
#include <string_view>

#include "dl4cpp/core/internal/display.h"
#include "dl4cpp/data/metadata.h"

// Numbers and names for people, in any locale. What is undefined reads "n/a".
namespace dl4cpp::eval {

std::string scoreText(double value, int decimals = 4);
std::string percent(double share, int decimals = 1);
/// For a value in the user's units, which may be of any size.
std::string amountText(double value, int digits = 5);

/// Spells out control characters, and ends text longer than `limit` characters with an ellipsis.
std::string printable(std::string_view text, size_t limit);
/// A printable class name, quoted if it would otherwise be blank or have blank ends, as a character model's may.
std::string displayName(std::string_view name, size_t limit = 200);

/// A report is handed on, and where the data lay is no business of its reader. An image keeps its class's folder.
data::Provenance withoutFolders(data::Provenance source);
/// Returns that as printable text.
std::string placeOf(const data::Provenance& source);
/// Does the same for a message that starts with the place in a file.
std::string withoutFolders(const std::string& message);

}  // namespace dl4cpp::eval
