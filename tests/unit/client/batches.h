// Makes batches with the daemon's builder and reads them with the library's decoder.

#pragma once

#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <bit>
#include <string>
#include <vector>

#include "client/batch_decoder.h"
#include "lib/event/batch_builder.h"

namespace tracerd {

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline event::Cell Bits(uint64_t bits) { return {.bits = bits}; }
inline event::Cell Float(float number) { return Bits(std::bit_cast<uint32_t>(number)); }
inline event::Cell Double(double number) { return Bits(std::bit_cast<uint64_t>(number)); }
inline event::Cell Bytes(std::string_view bytes) { return {.bytes = bytes}; }
inline event::Cell Cut(std::string_view bytes) {
  return {.bytes = bytes, .status = event::kTruncated};
}
inline constexpr event::Cell kNull = {.status = v1::MISSING_REASON_NULL_POINTER};
inline constexpr event::Cell kOptimizedOut = {.status = v1::MISSING_REASON_OPTIMIZED_OUT};

class Batches {
 public:
  // The event that Add() makes, unless a test changes it. It is 2026-01-02T03:04:05.123456789Z.
  uint64_t mono_ns = 629384650566000;
  int64_t wall_offset_ns = 1767323045123456789 - 629384650566000;
  uint32_t cpu = 1;
  std::string task = R"pb(pid: 20159 tid: 20159 comm: "tst")pb";
  v1::Batch wire;

  // `fields` is a v1::Schema in text form. Returns the table for Add().
  uint32_t Define(const std::string& probe, const std::string& fields) {
    auto schema = FromText<v1::Schema>(fields);
    schema.set_id(++last_id_);
    schema.set_probe(probe);
    EXPECT_EQ(decoder_.AddSchema(schema), absl::OkStatus());
    return builder_.AddTable(schema);
  }

  void Add(uint32_t table, const std::vector<event::Cell>& cells) {
    builder_.Add(table, mono_ns, cpu, std::hash<std::string>()(task), FromText<v1::Task>(task),
                 cells);
  }

  client::Batch Finish() {
    builder_.Finish(wall_offset_ns, wire);
    return decoder_.Decode(std::exchange(wire, {})).value();
  }

  // A batch of one event of the probe "in".
  client::Batch One(const std::string& fields, const std::vector<event::Cell>& cells) {
    Add(Define("in", fields), cells);
    return Finish();
  }

 private:
  event::BatchBuilder builder_;
  client::internal::BatchDecoder decoder_;
  uint32_t last_id_ = 0;
};

// A schema with the one field "x".
inline std::string FieldX(const std::string& type) {
  return "fields { name: 'x' type { " + type + " } }";
}

inline constexpr char kShapeType[] = R"(
  kind: KIND_STRUCT
  members { name: "id" type { kind: KIND_INT size: 4 } }
  members { name: "tags" type { kind: KIND_LIST members { type { kind: KIND_STRING } }
                                                members { type { kind: KIND_STRING } } } })";

}  // namespace tracerd
