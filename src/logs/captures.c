#include "logs/captures.h"

#include <string.h>

struct j9t_number parse_group_number(const struct regex_matcher *matcher, size_t group, int base)
{
    char digits[24] = {0};
    const size_t length = (size_t)(regex_get_group_end(matcher, group) - regex_get_group_start(matcher, group));
    if (!length || length >= sizeof digits)
        return (struct j9t_number){0};
    memcpy(digits, regex_get_group_start(matcher, group), length);
    return J9T_KNOWN(strtoull(digits, nullptr, base));
}
