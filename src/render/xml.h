/* Text inside XML and HTML. */
#pragma once

#include <stdio.h>

/* For content or a quoted attribute. Control characters are spelled out, line ends included. */
void print_xml(FILE *out, const char *text);
/* The same, but line ends are kept. */
void print_xml_lines(FILE *out, const char *text);
