/* The ELF structures and notes of a core. */
#pragma once

#include "core/core.h"

#include <libelf.h>

/* elf_prstatus and elf_prpsinfo begin alike on every 64-bit Linux. */
enum { PRSTATUS_SIGNAL = 12, PRSTATUS_TID = 32, PRSTATUS_REGISTERS = 112, PRPSINFO_NAME = 40, PRPSINFO_NAME_SIZE = 16 };

/* Copies an ELF structure at a file offset into the host's byte order. False if it is cut off. */
bool core_translate(const struct core *core, uint64_t offset, Elf_Type type, void *structure_ret, size_t size);

void read_notes(struct core *core, uint64_t offset, uint64_t size, struct diagnostics *diagnostics);
