#include "lib/symbols/values/dwarf_expression.h"

#include <gtest/gtest.h>

namespace tracerd::symbols::values {
namespace {

class DwarfExpressionTest : public testing::Test {
 protected:
  // Every operation is taken to be three bytes long, as a branch is.
  Term Compute(std::vector<Dwarf_Op> ops, uint64_t bits = 64) {
    for (size_t i = 0; i < ops.size(); ++i) ops[i].offset = 3 * i;
    return ReadBits(graph_, Locate(frame_, {ops}), bits);
  }

  std::optional<int64_t> Number(std::vector<Dwarf_Op> ops) {
    ops.push_back({DW_OP_stack_value});
    return graph_.ConstantOf(Compute(ops));
  }

  static Dwarf_Op Signed(int64_t value) { return {DW_OP_consts, static_cast<uint64_t>(value)}; }

  FileContext file_;
  Program program_{file_};
  SiteContext site_{.address = 0x1000};
  Graph graph_{false, 64};
  Frame frame_{program_, site_, graph_, 0};
};

TEST_F(DwarfExpressionTest, Calculates) {
  EXPECT_EQ(Number({Signed(-7), {DW_OP_lit2}, {DW_OP_div}}), -3);
  EXPECT_EQ(Number({Signed(-8), {DW_OP_lit1}, {DW_OP_shra}}), -4);
  EXPECT_EQ(Number({Signed(-8), {DW_OP_const1u, 60}, {DW_OP_shr}}), 15);
  EXPECT_EQ(Number({Signed(-8), {DW_OP_abs}, {DW_OP_lit5}, {DW_OP_mod}, {DW_OP_neg}}), -3);
  EXPECT_EQ(Number({Signed(-1), {DW_OP_lit0}, {DW_OP_lt}}), 1);
  EXPECT_EQ(Number({{DW_OP_lit3}, {DW_OP_lit3}, {DW_OP_ge}}), 1);
  EXPECT_EQ(
      Number({{DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit9}, {DW_OP_rot}, {DW_OP_drop}, {DW_OP_minus}}),
      8);
  EXPECT_EQ(Number({Signed(INT64_MIN), Signed(-1), {DW_OP_div}}), INT64_MIN);
}

TEST_F(DwarfExpressionTest, Branches) {
  EXPECT_EQ(Number({{DW_OP_lit7}, {DW_OP_lit1}, {DW_OP_bra, 3}, {DW_OP_neg}}), 7);
  EXPECT_EQ(Number({{DW_OP_lit7}, {DW_OP_lit0}, {DW_OP_bra, 3}, {DW_OP_neg}}), -7);
  const Term chosen =
      Compute({{DW_OP_lit7}, {DW_OP_breg5}, {DW_OP_bra, 3}, {DW_OP_neg}, {DW_OP_stack_value}});
  const Term is_zero =
      graph_.Binary(internal::OPERATION_EQUAL, graph_.Register(arch::Register::kDi), 0);
  EXPECT_EQ(chosen, graph_.Choose(is_zero, {graph_.Constant(7), graph_.Constant(-7)}));
}

TEST_F(DwarfExpressionTest, JoinsPieces) {
  const Dwarf_Op value{DW_OP_stack_value};
  EXPECT_EQ(
      graph_.ConstantOf(Compute(
          {Signed(-1), value, {DW_OP_piece, 1}, {DW_OP_lit12}, value, {DW_OP_bit_piece, 8, 2}},
          16)),
      0x3ff);
  EXPECT_EQ(graph_.ReasonOf(Compute({{DW_OP_piece, 4}, {DW_OP_reg0}, {DW_OP_piece, 4}})),
            v1::MISSING_REASON_OPTIMIZED_OUT);
}

TEST_F(DwarfExpressionTest, SaysWhyAValueCannotBeHad) {
  const auto reason = [&](std::vector<Dwarf_Op> ops) {
    return graph_.ReasonOf(Compute(std::move(ops)));
  };
  EXPECT_EQ(reason({}), v1::MISSING_REASON_OPTIMIZED_OUT);
  EXPECT_EQ(reason({{DW_OP_reg17}}), v1::MISSING_REASON_VECTOR_REGISTER);
  EXPECT_EQ(reason({{DW_OP_lit8}, {DW_OP_form_tls_address}}), v1::MISSING_REASON_THREAD_LOCAL);
  EXPECT_EQ(reason({{DW_OP_lit1}, {DW_OP_plus}, {DW_OP_stack_value}}),
            v1::MISSING_REASON_UNSUPPORTED);
  EXPECT_EQ(reason({{DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_div}, {DW_OP_stack_value}}),
            v1::MISSING_REASON_UNSUPPORTED);
  EXPECT_EQ(reason({{DW_OP_skip, static_cast<uint64_t>(-3)}}), v1::MISSING_REASON_UNSUPPORTED);
}

}  // namespace
}  // namespace tracerd::symbols::values
