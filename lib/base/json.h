#pragma once

#include "base/bytes.h"
#include "base/escape.h"
#include "base/text.h"

#include <chrono>
#include <type_traits>
#include <utility>

namespace oomwhy {

// What `convert` makes of a value, if there is one, or of each of a list.
template <typename Value, typename Convert> auto mapped(const std::optional<Value>& value, Convert convert) {
    return value ? std::optional(convert(*value)) : std::nullopt;
}
template <typename Value, typename Convert> auto mapped(const std::vector<Value>& values, Convert convert) {
    std::vector<std::invoke_result_t<Convert, const Value&>> converted;
    converted.reserve(values.size());
    for (const Value& value : values) converted.push_back(convert(value));
    return converted;
}
inline std::optional<std::string_view> or_null(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional(text);
}

// Writes one JSON object on one line. An empty optional is null, and a size is a number of bytes.
class JsonObject {
public:
    template <typename Value> JsonObject& add(std::string_view key, const Value& value) {
        if (!members_.empty()) members_ += ',';
        members_.append(json_string(key)).append(":").append(encode(value));
        return *this;
    }
    std::string text() const { return '{' + members_ + '}'; }

private:
    static std::string encode(std::string_view text) { return json_string(text); }
    static std::string encode(Bytes size) { return size.is_unlimited() ? "null" : std::to_string(size.count()); }
    static std::string encode(std::chrono::seconds time) { return std::to_string(time.count()); }
    static std::string encode(const JsonObject& object) { return object.text(); }

    template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
    static std::string encode(Integer value) {
        if constexpr (std::is_same_v<Integer, bool>) {
            return value ? "true" : "false";
        } else {
            return std::to_string(value);
        }
    }
    template <typename Value> static std::string encode(const std::optional<Value>& value) {
        return value ? encode(*value) : "null";
    }
    template <typename Value> static std::string encode(const std::vector<Value>& values) {
        return '[' + join(mapped(values, [](const Value& value) { return encode(value); }), ",") + ']';
    }

    std::string members_;
};

// An object whose first member is a list too long to keep. Each call gives the next piece of its text.
class JsonList {
public:
    explicit JsonList(std::string_view key) : opening_('{' + json_string(key) + ":[") {}

    std::string item(const JsonObject& object) { return std::exchange(opening_, ",") + object.text(); }
    // `rest` has the other members.
    std::string end(const JsonObject& rest) const {
        return (opening_ == "," ? "" : opening_) + "]," + rest.text().substr(1);
    }

private:
    std::string opening_;
};

} // namespace oomwhy
