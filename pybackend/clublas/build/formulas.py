"""A row's formulas for sizes, as C expressions."""

import ast
from collections.abc import Callable

OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.And: "&&", ast.Or: "||"}
COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}


def in_c(text: str, value_of: Callable[[str], str]) -> str:
    """`value_of` gives a name's own expression. A letter is matched in either case."""

    def c(node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return f"(int64_t)({value_of(name)})"
            case ast.Constant(int(number)):
                return str(number)
            case ast.BinOp(left, operator, right):
                return f"({c(left)} {OPERATORS[type(operator)]} {c(right)})"
            case ast.BoolOp(joint, parts):
                return "(" + f" {OPERATORS[type(joint)]} ".join(map(c, parts)) + ")"
            case ast.IfExp(test, yes, no):
                return f"({c(test)} ? {c(yes)} : {c(no)})"
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as relation], [ast.Constant(str(letter))]):
                return f"(({c(left)} | 32) {COMPARISONS[type(relation)]} '{letter.lower()}')"
            case ast.Compare(left, [ast.In()], [ast.Constant(str(letters))]):
                return "(" + " || ".join(f"({c(left)} | 32) == '{letter}'" for letter in letters.lower()) + ")"
            case ast.Compare(left, [relation], [right]):
                return f"({c(left)} {COMPARISONS[type(relation)]} {c(right)})"
            case ast.Call(ast.Name("min" | "max" as function), [first, second]):
                return f"{function}_of({c(first)}, {c(second)})"
        raise ValueError(f"C has no form of {ast.unparse(node)}")

    return c(ast.parse(text, mode="eval").body)
