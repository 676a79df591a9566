#include "format/pickle_ops.h"

/* An opcode is followed by a number of `width` bytes, which if `counted` is a length. */
static const struct {
    uint8_t width;
    bool counted;
} operands[256] = {
    [PROTO] = {1, false},          [FRAME] = {8, false},       [BINFLOAT] = {8, false},
    [BININT] = {4, false},         [BININT1] = {1, false},     [BININT2] = {2, false},
    [BINGET] = {1, false},         [LONG_BINGET] = {4, false}, [BINPUT] = {1, false},
    [LONG_BINPUT] = {4, false},    [LONG1] = {1, true},        [LONG4] = {4, true},
    [SHORT_BINBYTES] = {1, true},  [BINBYTES] = {4, true},     [BINBYTES8] = {8, true},
    [SHORT_BINSTRING] = {1, true}, [BINSTRING] = {4, true},    [BYTEARRAY8] = {8, true},
    [BINUNICODE] = {4, true},      [BINUNICODE8] = {8, true},  [SHORT_BINUNICODE] = {1, true},
};

bool mc_pickle_decode(mc_cursor *in, instruction *op)
{
    const char *start = in->rest.ptr;
    op->code = (opcode)mc_take_le(in, 1);
    op->number = mc_take_le(in, operands[op->code].width);
    if (operands[op->code].counted)
        op->bytes = mc_take(in, op->number);
    if (op->code == GLOBAL) {
        mc_take_through(in, '\n');
        mc_take_through(in, '\n');
    }
    op->raw = mc_str_between(start, in->rest.ptr);
    return !in->failed;
}

size_t mc_pickle_operand_width(opcode code)
{
    return operands[code].width;
}
