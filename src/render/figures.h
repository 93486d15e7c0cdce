/* The pictures of the HTML page. Each prints nothing where there is nothing to draw. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void print_lock_cycle(FILE *out, const json_t *steps);
void print_treemap(FILE *out, const json_t *retainers);
void print_thread_figures(FILE *out, const json_t *summary);
void print_gc_chart(FILE *out, const json_t *history);
