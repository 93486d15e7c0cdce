#include "cli/command.h"

extern const struct command threads_command, classes_command, heap_histogram_command, heap_check_command,
    heap_suspects_command, heap_path_command, heap_dominators_command, heap_inspect_command, heap_waste_command,
    heap_export_command, memory_command, trace_command, shell_command, shrink_command, merge_command,
    layout_export_command, layout_diff_command, signatures_command, known_issues_search_command,
    known_issues_show_command, known_issues_import_command, completions_command;

const struct command *const commands[] = {
    &triage_command,
    &threads_command,
    &classes_command,
    &heap_histogram_command,
    &heap_check_command,
    &heap_suspects_command,
    &heap_path_command,
    &heap_dominators_command,
    &heap_inspect_command,
    &heap_waste_command,
    &heap_export_command,
    &memory_command,
    &trace_command,
    &shell_command,
    &shrink_command,
    &merge_command,
    &layout_export_command,
    &layout_diff_command,
    &signatures_command,
    &known_issues_search_command,
    &known_issues_show_command,
    &known_issues_import_command,
    &completions_command,
    nullptr,
};
