/* Which slots of an interpreted method hold references. The VM stores none of that: it follows from the bytecodes. */
#pragma once

#include "vm/methods.h"

/*
 * Each gives a letter for each slot, O for a reference and I for anything else, or nullptr if the bytecodes are absent
 * or make no sense. As for the collector, a local counts as a reference only if the method may still read it.
 */
const char *local_slot_types(const struct vm *vm, const struct java_method *method, uint32_t index,
                             struct arena *arena);
/* From the bottom of the operand stack up, before the bytecode runs. */
const char *operand_slot_types(const struct vm *vm, const struct java_method *method, uint32_t index,
                               struct arena *arena);
/* The receiver and the arguments, by the signature. */
const char *argument_slot_types(const struct java_method *method, struct arena *arena);
