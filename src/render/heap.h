/* The text of the `heap` commands, from their JSON. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void print_heap_histogram(FILE *out, const json_t *result);
void print_heap_check(FILE *out, const json_t *result);
void print_heap_export(FILE *out, const json_t *result);

void print_heap_suspects(FILE *out, const json_t *result);
void print_heap_path(FILE *out, const json_t *result);
void print_heap_dominators(FILE *out, const json_t *result);
/* Prints the steps of a path from a root, one on each line. */
void print_path_steps(FILE *out, const json_t *path, int indent);

void print_heap_inspection(FILE *out, const json_t *result);
void print_heap_waste(FILE *out, const json_t *result);

/* Prints the string at `path`, escaped, or "?". */
void print_member(FILE *out, const json_t *root, const char *path);
