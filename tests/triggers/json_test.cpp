#include <bit>
#include <cmath>
#include <tickwork/json.hpp>

#include "kinds_support.hpp"

namespace tickwork::json_test {

using vectors::pick;

std::string random_text(std::mt19937_64& random) {
  const std::vector<std::string> pieces{
      "a", "\"", "\\", "\n", "\t", "\x1f", "\x7f", "/", "é", "😀", std::string(1, '\0')};
  std::string text;
  for (auto left = pick(random, 0, 12); left > 0; --left) text += pieces[random() % pieces.size()];
  return text;
}

Value random_value(std::mt19937_64& random, int depth) {
  const auto kind = pick(random, 0, depth > 0 ? 7 : 5);
  const auto number = std::bit_cast<double>(random());
  if (kind == 0) return nullptr;
  if (kind == 1) return random() % 2 == 0;
  if (kind == 2) return static_cast<std::int64_t>(random()) >> pick(random, 0, 63);
  if (kind == 3) return random();
  if (kind == 4) return std::isfinite(number) ? number : 1.0;
  if (kind == 5) return random_text(random);
  Value::Array items;
  JobData object;
  for (auto left = pick(random, 0, 5); left > 0; --left) {
    items.push_back(random_value(random, depth - 1));
    object.set(random_text(random), items.back());
  }
  return kind == 6 ? Value{items} : Value{object};
}

TEST(Json, RandomValuesReadBackExactly) {
  std::mt19937_64 random{1};
  for (int i = 0; i < 5000; ++i) {
    const Value value = random_value(random, 3);
    ASSERT_TRUE(parse_json(to_json(value)) == value) << to_json(value);
  }
}

TEST(Json, NumbersKeepTheirTypeAndEveryBit) {
  for (const std::string text : {"1.0", "-0.0", "0.1", "5e-324", "1.7976931348623157e+308", "1e+22", "0", "-1",
                                 "-9223372036854775808", "18446744073709551615", "123456789012345683968.0"}) {
    EXPECT_EQ(to_json(parse_json(text)), text);
    EXPECT_EQ(to_json(parse_json("[" + text + ",                              0]")), "[" + text + ",0]");
  }
}

TEST(Json, LongEscapedTextReadsBack) {
  const std::string text(20'000, '\n');
  const Value object = JobData{{text, text}};
  EXPECT_TRUE(parse_json(to_json(object)) == object);
}

TEST(Json, ReadsFilesAsEditorsSaveThem) {
  EXPECT_EQ(to_json(parse_json("\xEF\xBB\xBF{\r\n\t\"b\": \"\\ud83d\\ude00\", \"a\": [ ]\r\n}\r\n")),
            R"({"a":[],"b":"😀"})");
}

TEST(Json, ErrorsGiveTheOffset) {
  EXPECT_REFUSED_FOR("offset 5", parse_json(R"({"a":})"));
  EXPECT_REFUSED_FOR("offset 3", parse_json("{} x"));
  for (const std::string text : {"", "[1,]", "NaN", "1e999", "\"\xff\"", "\"\\ud800\"", "\"open", "01", "-", "1."}) {
    EXPECT_REFUSED_FOR("bad JSON at offset", parse_json(text)) << text;
  }
}

TEST(Json, DepthIsBounded) {
  const std::string deep = std::string(40, '[') + std::string(40, ']');
  EXPECT_EQ(to_json(parse_json(deep)), deep);
  EXPECT_REFUSED_FOR("too deep", parse_json(std::string(100'000, '[')));
}

}  // namespace tickwork::json_test
