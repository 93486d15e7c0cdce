#include "model/dump_name.h"

#include "util/text.h"

#include <string.h>
#include <time.h>

#define DIGITS "0123456789"

static uint64_t parse_digits(const char *text, size_t digits)
{
    uint64_t value = 0;
    for (size_t i = 0; i < digits; i++)
        value = value * 10 + (uint64_t)(text[i] - '0');
    return value;
}

/* Year, month, day, hour, minute and second, with or without separators. */
local_seconds parse_local_time(const char *text)
{
    int parts[6];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const size_t digits = i == 0 ? 4 : 2;
        text += strcspn(text, DIGITS);
        if (strspn(text, DIGITS) < digits)
            return (local_seconds){0};
        parts[i] = (int)parse_digits(text, digits);
        text += digits;
    }
    struct tm civil = {.tm_year = parts[0] - 1900, .tm_mon = parts[1] - 1, .tm_mday = parts[2]};
    const time_t midnight = timegm(&civil);
    const int seconds = parts[3] * 3600 + parts[4] * 60 + parts[5];
    return midnight > 0 ? J9T_KNOWN((uint64_t)(midnight + seconds)) : (local_seconds){0};
}

static bool parse_dump_stamp(const char *text, struct dump_stamp *stamp_ret)
{
    const char *parts[4];
    size_t lengths[4];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (*text++ != '.')
            return false;
        parts[i] = text;
        lengths[i] = strspn(text, DIGITS);
        text += lengths[i];
    }
    if (lengths[0] != 8 || lengths[1] != 6 || !lengths[2] || lengths[2] > 10 || lengths[3] < 4 || lengths[3] > 8)
        return false;
    *stamp_ret = (struct dump_stamp){parse_local_time(parts[0]).value, parse_digits(parts[2], lengths[2]),
                                     parse_digits(parts[3], lengths[3])};
    return true;
}

bool find_dump_stamp(const char *path, struct dump_stamp *stamp_ret)
{
    for (const char *dot = strchr(get_base_name(path), '.'); dot; dot = strchr(dot + 1, '.'))
        if (parse_dump_stamp(dot, stamp_ret))
            return true;
    return false;
}
