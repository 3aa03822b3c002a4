#pragma once

#include <string_view>

// What a column's name suggests. None of these decides alone: the values must agree.
namespace dl4cpp::data {

/// Returns whether it is like `id`, `orderId` or `ticket_no`.
bool namesIdentifier(std::string_view name);

/// Returns whether it is like `patient` or `user_id`: one of those from whom many rows are commonly taken.
bool namesSubject(std::string_view name);

/// Returns whether it is like `year`, `timestamp` or `order_date`.
bool namesTime(std::string_view name);

}  // namespace dl4cpp::data
