#pragma once

#include <cerrno>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

namespace oomwhy {

// Why there is no value.
struct Failure {
    std::string source = "a figure"; // Usually a file.
    std::string reason = "not read";
    int error = 0; // errno, if a system call failed.

    static Failure of_errno(std::string source, int error) {
        return {std::move(source), std::generic_category().message(error), error};
    }
    std::string text() const { return source + ": " + reason; }
};

// A value, or the reason that there is none. It has no default value: a failed read is never zero.
template <typename T> class Reading {
public:
    Reading() = default;
    Reading(T value) : value_(std::move(value)), failure_{{}, {}, 0} {}
    Reading(Failure failure) : failure_(std::move(failure)) {}

    explicit operator bool() const { return value_.has_value(); }
    const T& operator*() const { return value_.value(); }
    T& operator*() { return value_.value(); }
    const T* operator->() const { return &value_.value(); }
    const std::optional<T>& optional() const { return value_; }
    const Failure& failure() const { return failure_; }

private:
    std::optional<T> value_;
    Failure failure_;
};

} // namespace oomwhy
