/* Recursion in a stack is shown once, with its count. The lists shrink in place. */
#pragma once

#include <j9triage/incident.h>

void fold_java_stack(j9t_java_stack *stack);
void fold_native_stack(j9t_native_stack *stack);
