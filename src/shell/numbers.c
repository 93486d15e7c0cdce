#include "shell/command.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

enum { DEEPEST_BRACKETS = 32 };

static const char HEX_DIGITS[] = "0123456789abcdefABCDEF";

struct expression {
    struct shell *shell;
    const char *at;
    int base;
    bool is_sound;
};

static uint64_t register_value(struct expression *expression)
{
    const struct cpu *cpu = expression->shell->vm->core->cpu;
    const struct registers *registers = &shell_crash(expression->shell)->registers;
    const char *name = ++expression->at;
    while (isalnum((unsigned char)*expression->at))
        expression->at++;
    name = arena_strndup(expression->shell->arena, name, (size_t)(expression->at - name));
    size_t index = strcasecmp(name, "pc") == 0 ? cpu->pc : strcasecmp(name, "sp") == 0 ? cpu->sp : NO_REGISTER;
    for (size_t i = 0; i < cpu->register_count; i++)
        if (strcasecmp(name, cpu->registers[i].name) == 0)
            index = i;
    expression->is_sound &= has_register(registers, index);
    return has_register(registers, index) ? registers->value[index] : 0;
}

/* A register as the crash text has it, 0000000001299900, is hex whatever the base. */
static uint64_t literal_value(struct expression *expression)
{
    const bool has_prefix = strncasecmp(expression->at, "0x", 2) == 0;
    const char *digits = expression->at + (has_prefix ? 2 : 0);
    const size_t length = strspn(digits, HEX_DIGITS);
    const bool is_hex = has_prefix || *digits == '0' || strspn(digits, "0123456789") < length;
    char *end;
    errno = 0;
    const uint64_t value = strtoull(digits, &end, is_hex ? 16 : expression->base);
    expression->at = digits + length;
    expression->base = 10;
    expression->is_sound &= length && !errno && end == expression->at;
    return value;
}

/* A sum that is being added up: one for each open bracket. */
struct sum {
    uint64_t total, product;
};

/* NOLINTBEGIN(clang-analyzer-security.ArrayBound): `at` never advances past the terminator. */
static uint64_t evaluate(struct expression *expression)
{
    struct sum sums[DEEPEST_BRACKETS] = {{0, 1}}, *sum = sums;
    while (expression->is_sound) {
        for (; *expression->at == '(' && sum + 1 < sums + DEEPEST_BRACKETS; expression->at++)
            *++sum = (struct sum){0, 1};
        sum->product *= *expression->at == '$' ? register_value(expression) : literal_value(expression);
        for (; *expression->at == ')' && sum > sums; expression->at++, sum--)
            sum[-1].product *= sum->total + sum->product;
        if (*expression->at == '+' || *expression->at == '-')
            *sum = (struct sum){sum->total + sum->product, *expression->at == '+' ? 1 : UINT64_MAX};
        else if (*expression->at != '*')
            break;
        expression->at++;
    }
    expression->is_sound &= sum == sums && !*expression->at;
    return sum->total + sum->product;
}
/* NOLINTEND(clang-analyzer-security.ArrayBound) */

bool parse_number(struct shell *shell, const char *text, int base, uint64_t *number_ret)
{
    struct expression expression = {shell, text, base, true};
    *number_ret = evaluate(&expression);
    return expression.is_sound ||
           SHELL_FAIL(shell, "'%s' is not a 64-bit number%s", text, strchr(text, '$') ? " or a known register" : "");
}

bool address_word(struct shell *shell, size_t index, uint64_t *address_ret)
{
    return parse_number(shell, word_at(shell, index) ?: "", 10, address_ret);
}
