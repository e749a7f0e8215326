#include "lib/symbols/values/expression.h"

#include <fmt/format.h>

#include "lib/base/text.h"
#include "lib/plan/limits.h"
#include "lib/plan/validate.h"
#include "lib/symbols/values/access.h"
#include "lib/symbols/values/globals.h"

namespace tracerd::symbols::values {
namespace {

using spec::Expression;
using Kind = Expression::Kind;

absl::Status WrongType(const Expression& expression, const Type& type, std::string_view problem) {
  return InvalidArgument(
      "WRONG_TYPE",
      fmt::format("{} {} {}", Quoted(Spell(expression)),
                  type.raw ? "has no type, so it" : "has the type " + Quoted(type.name) + ", which",
                  problem));
}

class Evaluation {
 public:
  explicit Evaluation(Scope& scope) : scope_(scope), graph_(scope.graph()) {}

  // With `for_address` the object itself will not be read.
  absl::StatusOr<Object> Run(const Expression& expression, bool for_address = false) {
    switch (expression.kind) {
      case Kind::kVariable:
        return scope_.Find(expression.name);
      case Kind::kArgument:
        return scope_.Argument(expression.number);
      case Kind::kReturned:
        return scope_.Returned();
      case Kind::kMember:
      case Kind::kArrow:
        return Member(expression, for_address);
      case Kind::kDereference:
      case Kind::kIndex:
      case Kind::kSlice:
        return Subscript(expression, for_address);
      case Kind::kAddressOf:
        return TakeAddress(expression.operands[0]);
      case Kind::kCast:
        return Cast(expression);
      default:
        return Raw(expression);
    }
  }

  // An integer, a pointer, or the address of an array.
  absl::StatusOr<Term> Word(const Expression& expression) {
    ASSIGN_OR_RETURN(Object object, Run(expression));
    object = Referent(graph_, std::move(object));
    if (object.type->kind == Type::Kind::kArray) return Address(object);
    if (object.type->IsInteger() || object.type->kind == Type::Kind::kPointer)
      return ValueOf(graph_, object);
    return WrongType(expression, *object.type, "is not an integer or a pointer");
  }

  absl::StatusOr<Term> Integer(const Expression& expression) {
    ASSIGN_OR_RETURN(Object object, Run(expression));
    object = Referent(graph_, std::move(object));
    if (object.type->IsInteger()) return ValueOf(graph_, object);
    return WrongType(expression, *object.type, "cannot be an index or a length");
  }

 private:
  Term Address(const Object& object) {
    return AddressOf(object.location, object.type->size)
        .value_or(graph_.Missing(
            WhyNowhere(graph_, object.location).value_or(v1::MISSING_REASON_OPTIMIZED_OUT)));
  }

  absl::StatusOr<Object> Member(const Expression& expression, bool for_address) {
    const Expression& operand = expression.operands[0];
    const absl::StatusOr<Object> object =
        Run(operand, for_address && expression.kind == Kind::kMember);
    if (object.ok()) return MemberOf(graph_, *object, expression.name);
    if (operand.kind != Kind::kVariable || scope_.signature().language() != die::Language::kGo)
      return object;
    // A Go package's variable, such as `main.total`.
    const absl::StatusOr<Object> global = scope_.Find(Spell(expression));
    return global.ok() ? global : object;
  }

  absl::StatusOr<Object> TakeAddress(const Expression& operand) {
    ASSIGN_OR_RETURN(Object object, Run(operand, /*for_address=*/true));
    object = Referent(graph_, std::move(object));
    if (object.bit_size != 0) {
      return InvalidArgument("WRONG_TYPE",
                             Quoted(Spell(operand)) + " is a bitfield, which has no address");
    }
    Object pointer{PointerTo(object.type), InWord(Address(object))};
    pointer.location.pieces[0].implicit_target = std::make_shared<Location>(object.location);
    return pointer;
  }

  absl::StatusOr<Object> Subscript(const Expression& expression, bool for_address) {
    const Expression& operand = expression.operands[0];
    ASSIGN_OR_RETURN(const Object written, Run(operand));
    const Object object = Referent(graph_, written);
    const bool star = expression.kind == Kind::kDereference;
    if (star && written.type->reference && object.type->kind != Type::Kind::kPointer) return object;
    if (star && object.type->raw) return Object{RawType(), InMemory(ValueOf(graph_, object))};
    const std::optional<Elements> elements = ElementsOf(graph_, object);
    if (!elements)
      return WrongType(operand, *object.type,
                       "is not a pointer or an array; cast it, as in (int*)p");
    if (elements->type->kind == Type::Kind::kVoid || (!star && elements->type->size == 0)) {
      return WrongType(operand, *object.type,
                       "points to nothing of a known size; cast it, as in (int*)p");
    }
    if (star) return ElementAt(graph_, *elements, graph_.Constant(0));
    if (expression.kind == Kind::kIndex) {
      ASSIGN_OR_RETURN(const Term index, Integer(expression.operands[1]));
      return ElementAt(graph_, *elements, index, for_address);
    }
    const int64_t first = expression.operands[1].number;
    const uint64_t after_first = static_cast<uint64_t>(expression.operands[2].number) - first;
    if (after_first >= plan::kMaxCapturedBytes) {
      return LimitExceeded(
          fmt::format("{} passes the limit of {} captured bytes at a hit; ask for a shorter range",
                      Quoted(Spell(expression)), plan::kMaxCapturedBytes));
    }
    return Slice(graph_, *elements, first, after_first + 1);
  }

  absl::StatusOr<Object> Cast(const Expression& expression) {
    ASSIGN_OR_RETURN(TypePtr type, scope_.FindType(expression.name));
    for (int64_t i = 0; i < expression.number; ++i) type = PointerTo(type);
    const Expression& operand = expression.operands[0];
    ASSIGN_OR_RETURN(Object object, Run(operand));
    object = Referent(graph_, std::move(object));
    const bool pointers =
        type->kind == Type::Kind::kPointer && object.type->kind == Type::Kind::kPointer;
    if (object.type->raw || pointers) return Object{type, object.location};
    if (!type->IsInteger() && type->kind != Type::Kind::kPointer) {
      return InvalidArgument(
          "WRONG_TYPE",
          fmt::format("cannot cast {} to {}\n  cast a pointer instead, as in *({}*)&v",
                      Quoted(Spell(operand)), Quoted(type->name), Printable(type->name)));
    }
    ASSIGN_OR_RETURN(Term word, Word(operand));
    if (type->kind == Type::Kind::kBool)
      word = graph_.Binary(internal::OPERATION_LESS_UNSIGNED, graph_.Constant(0), word);
    return Object{type, InWord(word)};
  }

  absl::StatusOr<Term> SymbolAddress(const std::string& name) {
    if (const std::optional<Term> address = AddressOfSymbol(scope_.frame(), name);
        address && !graph_.ReasonOf(*address)) {
      return *address;
    } else if (graph_.kernel() && plan::IsKernelName(name)) {
      // A kernel may list only its functions, and then says itself that it has no such symbol.
      return graph_.KernelSymbol(name);
    } else if (address) {
      return *address;
    }
    return NotFound("NO_SUCH_VARIABLE",
                    "no variable " + Quoted(name) + " in the file's symbol tables");
  }

  absl::StatusOr<Term> RawAddress(const Expression& expression) {
    const FileContext& file = scope_.frame().program().file;
    const auto number = static_cast<uint64_t>(expression.number);
    if (expression.kind == Kind::kAbsolute) return graph_.Constant(number);
    if (expression.kind == Kind::kStackEntry)
      return graph_.Offset(graph_.Register(arch::Register::kSp), 8 * number);
    if (expression.kind == Kind::kFileOffset) {
      const auto address =
          file.address_of_offset && !file.kernel ? file.address_of_offset(number) : std::nullopt;
      if (address) return scope_.frame().FileAddress(*address);
      return InvalidArgument(
          "BAD_OFFSET",
          Quoted(Spell(expression)) + " is not in a part of a program's file that is loaded");
    }
    if (!plan::IsNearOffset(expression.number)) {
      return LimitExceeded("the offset in " + Quoted(Spell(expression)) +
                           " passes the kernel's limit of 32 bits");
    }
    ASSIGN_OR_RETURN(const Term base, expression.kind == Kind::kSymbol
                                          ? SymbolAddress(expression.name)
                                          : Word(expression.operands[0]));
    return graph_.Offset(base, number);
  }

  absl::StatusOr<Object> Raw(const Expression& expression) {
    switch (expression.kind) {
      case Kind::kNumber:
      case Kind::kImmediate:
        return Object{IntegerType(8, true), InWord(graph_.Constant(expression.number))};
      case Kind::kText:
        return Object{.type = ArrayOf(BuiltInType("char"), expression.name.size() + 1),
                      .location = InBytes(graph_, expression.name + '\0'),
                      .exact = true};
      case Kind::kStack:
        return Object{RawType(), InWord(graph_.Register(arch::Register::kSp))};
      case Kind::kRegister: {
        const arch::RegisterPart part = *arch::ParseRegister(expression.name);
        return Object{RawType(part.size),
                      Skip(graph_, InWord(graph_.Register(part.whole)), 8 * part.offset)};
      }
      default: {
        ASSIGN_OR_RETURN(const Term address, RawAddress(expression));
        return Object{RawType(), InMemory(address)};
      }
    }
  }

  Scope& scope_;
  Graph& graph_;
};

}  // namespace

absl::StatusOr<Object> Evaluate(Scope& scope, const Expression& expression) {
  return Evaluation(scope).Run(expression);
}

absl::StatusOr<Term> EvaluateInteger(Scope& scope, const Expression& expression) {
  return Evaluation(scope).Integer(expression);
}

}  // namespace tracerd::symbols::values
