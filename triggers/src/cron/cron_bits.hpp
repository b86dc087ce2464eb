#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

/// Sets of small numbers, in which bit n stands for n, and the names of some of them.
namespace tickwork::detail::cron {

using Bits = std::uint64_t;

/// What first_from gives when there is nothing.
inline constexpr unsigned no_bit = 64;

constexpr Bits bit(unsigned value) { return Bits{1} << value; }
constexpr Bits bits_below(unsigned value) { return bit(value) - 1; }
constexpr Bits bit_range(unsigned first, unsigned last) { return bits_below(last + 1) & ~bits_below(first); }
constexpr bool has(Bits set, unsigned value) { return (set & bit(value)) != 0; }
constexpr unsigned size_of(Bits set) { return static_cast<unsigned>(std::popcount(set)); }
constexpr unsigned lowest(Bits set) { return static_cast<unsigned>(std::countr_zero(set)); }
constexpr unsigned highest(Bits set) { return 63 - static_cast<unsigned>(std::countl_zero(set)); }
constexpr unsigned first_from(Bits set, unsigned value) { return lowest(set & ~bits_below(value)); }

inline constexpr Bits all_hours = bit_range(0, 23);
inline constexpr Bits all_days = bit_range(1, 31);
inline constexpr Bits all_months = bit_range(1, 12);
inline constexpr Bits all_weekdays = bit_range(0, 6);

inline constexpr std::array<std::string_view, 7> weekday_names{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                               "Thursday", "Friday", "Saturday"};
inline constexpr std::array<std::string_view, 12> month_names{"January",   "February", "March",    "April",
                                                              "May",       "June",     "July",     "August",
                                                              "September", "October",  "November", "December"};

}  // namespace tickwork::detail::cron
