/* The JVM as a process: !gpinfo, !coreinfo, info proc, info sys and info mmap. */
#include "shell/command.h"
#include "shell/table.h"
#include "vm/containers.h"
#include "vm/properties.h"

#include <elf.h>
#include <time.h>

enum { LONGEST_TEXT = 1 << 17, MOST_VARIABLES = 1 << 16, REGISTERS_PER_LINE = 4 };

static void say_lines(struct shell *shell, const char *text)
{
    const j9t_texts lines = split_text(shell, text, '\n');
    FOR_EACH(line, lines)
        shell_print_line(shell, "%s", *line);
}

/* Where the JVM's handler wrote no account, as after an abort or in a core from the kernel. */
static void describe_signal(struct shell *shell, const struct crash *crash)
{
    const struct cpu *cpu = shell->vm->core->cpu;
    shell_print_line(shell, "Signal_Number=%08" PRIx32 " Signal_Code=%08" PRIx32, crash->signal.number,
                     (uint32_t)crash->signal.code);
    if (crash->signal.address.known)
        shell_print_line(shell, "InaccessibleAddress=%016" PRIX64, crash->signal.address.value);
    size_t printed = 0;
    for (size_t i = 0; i < cpu->register_count; i++) {
        if (!has_register(&crash->registers, i))
            continue;
        if (printed && printed % REGISTERS_PER_LINE == 0)
            end_line(shell);
        shell_printf(shell, "%s%s=%016" PRIX64, printed++ % REGISTERS_PER_LINE ? " " : "", cpu->registers[i].name,
                     crash->registers.value[i]);
    }
    end_line(shell);
}

bool run_gpinfo(struct shell *shell)
{
    const struct crash *crash = shell_crash(shell);
    if (!crash->is_understood && !crash->text && !crash->signal.number)
        return SHELL_FAIL(shell, "the record of the dump event cannot be read");
    if (!crash->text)
        shell_print_line(shell, "Core does not appear to have been triggered by a gpf. No J9RASCrashInfo found.");
    if (!crash->text && !crash->signal.number)
        return true;
    if (crash->thread)
        shell_print_line(shell, "Failing Thread: !j9vmthread " HEX, crash->thread->address);
    if (crash->tid.known)
        shell_print_line(shell, "Failing Thread ID: " HEX " (%" PRIu64 ")", crash->tid.value, crash->tid.value);
    shell_print_line(shell, crash->text ? "gpInfo:" : "From the signal's context:");
    if (crash->text)
        say_lines(shell, crash->text);
    else
        describe_signal(shell, crash);
    return true;
}

bool run_findvm(struct shell *shell)
{
    shell_print_line(shell, "!j9javavm " WIDE, shell->vm->address);
    return true;
}

static const char *text_at(struct shell *shell, struct reader *reader, uint64_t address)
{
    const char *text = read_c_string(reader, address, LONGEST_TEXT, shell->arena);
    return reader->status == READ_OK ? text : fault_text(shell, reader);
}

static const char *text_behind(struct shell *shell, uint64_t base, const char *type, const char *field)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t address = get_named(shell, &reader, base, type, field);
    return address || reader.status != READ_OK ? text_at(shell, &reader, address) : "";
}

static const char *ras_text(struct shell *shell, const char *field)
{
    struct reader reader = reader_of(shell->vm->core);
    return text_at(shell, &reader, at_named(shell, shell->vm->ras, "J9RAS", field));
}

static const char *ras_number(struct shell *shell, const char *field)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t number = get_named(shell, &reader, shell->vm->ras, "J9RAS", field);
    return reader.status == READ_OK ? TEXT(shell, "%" PRIu64, number) : fault_text(shell, &reader);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static j9t_texts sorted_environment(struct shell *shell)
{
    j9t_texts variables = {0};
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t table = read_u64(&reader, get_named(shell, &reader, shell->vm->ras, "J9RAS", "environment"));
    for (uint64_t entry; reader.status == READ_OK && variables.count < MOST_VARIABLES &&
                         (entry = read_u64(&reader, table + variables.count * SLOT));)
        PUSH(shell->arena, variables, text_at(shell, &reader, entry));
    if (!variables.count && reader.status != READ_OK)
        PUSH(shell->arena, variables, fault_text(shell, &reader));
    SORT(variables, compare_texts);
    return variables;
}

static const char *command_line(struct shell *shell, const j9t_texts *environment)
{
    FOR_EACH(variable, *environment)
        if (starts_with(*variable, "OPENJ9_JAVA_COMMAND_LINE=") || starts_with(*variable, "IBM_JAVA_COMMAND_LINE="))
            return strchr(*variable, '=') + 1;
    return vm_property(shell->vm, "sun.java.command") ?: "<not in the dump>";
}

static void list_properties(struct shell *shell)
{
    const struct vm *vm = shell->vm;
    struct reader reader = reader_of(vm->core);
    const address_list elements =
        pool_elements(vm, &reader, GET(vm, &reader, vm->address, J9JavaVM, systemProperties), shell->arena);
    j9t_texts properties = {0};
    FOR_EACH(element, elements)
        PUSH(shell->arena, properties,
             TEXT(shell, "%s = %s", text_behind(shell, *element, "J9VMSystemProperty", "name"),
                  text_behind(shell, *element, "J9VMSystemProperty", "value")));
    SORT(properties, compare_texts);
    FOR_EACH(property, properties)
        shell_print_line(shell, "  %s", *property);
    if (reader.status != READ_OK)
        shell_print_line(shell, "  %s", fault_text(shell, &reader));
}

bool run_coreinfo(struct shell *shell)
{
    const struct vm *vm = shell->vm;
    const j9t_texts environment = sorted_environment(shell);
    shell_print_line(shell, "COMMANDLINE");
    shell_print_line(shell, "%s\n", command_line(shell, &environment));
    shell_print_line(shell, "JAVA VM NAME\t- %s", vm_property(vm, "java.vm.name") ?: "<not in the dump>");
    shell_print_line(shell, "JAVA VM VERSION\t- %s", vm_property(vm, "java.vm.version") ?: "<not in the dump>");
    shell_print_line(shell, "JAVA SERVICE LEVEL INFO");
    shell_print_line(shell, "%s", text_behind(shell, vm->ras, "J9RAS", "serviceLevel"));
    if (has_named(shell, "J9RAS", "productName")) {
        shell_print_line(shell, "JAVA PRODUCT INFO");
        shell_print_line(shell, "%s", text_behind(shell, vm->ras, "J9RAS", "productName"));
    }
    shell_print_line(shell, "JAVA VERSION INFO");
    say_lines(shell, vm_property(vm, "java.fullversion") ?: "<not in the dump>");
    shell_print_line(shell, "\nPLATFORM INFO");
    shell_print_line(shell, "Platform Name :\tLINUX 64Bit");
    shell_print_line(shell, "OS Level\t: %s %s", ras_text(shell, "osname"), ras_text(shell, "osversion"));
    shell_print_line(shell, "Processors -");
    shell_print_line(shell, "  Architecture\t: %s", ras_text(shell, "osarch"));
    shell_print_line(shell, "  How Many\t: %s", ras_number(shell, "cpus"));
    shell_print_line(shell, "\nVM PROPERTIES (these are not Java system properties)");
    list_properties(shell);
    shell_print_line(shell, "\nENVIRONMENT VARIABLES");
    FOR_EACH(variable, environment)
        shell_print_line(shell, "  %s", *variable);
    return true;
}

bool run_info_proc(struct shell *shell)
{
    const j9t_texts environment = sorted_environment(shell), options = vm_options(shell->vm);
    shell_print_line(shell, "\n\t Process ID:");
    shell_print_line(shell, "\t  %s", ras_number(shell, "pid"));
    shell_print_line(shell, "\n\t Native thread IDs:");
    shell_printf(shell, "\t  ");
    FOR_EACH(thread, shell->vm->core->threads)
        shell_printf(shell, "%" PRIu32 " ", thread->tid);
    shell_print_line(shell, "\n\n\t Command line:");
    shell_print_line(shell, "\t  %s", command_line(shell, &environment));
    shell_print_line(shell, "\n\t Java VM init options: ");
    FOR_EACH(option, options)
        shell_print_line(shell, "\t  %s", *option);
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t jit = GET(shell->vm, &reader, shell->vm->address, J9JavaVM, jitConfig);
    if (reader.status == READ_OK)
        shell_print_line(shell, "\n\t JIT was %s for this runtime", jit ? "enabled" : "disabled");
    shell_print_line(shell, "\n\t Environment variables:");
    FOR_EACH(variable, environment)
        shell_print_line(shell, "\t  %s", *variable);
    end_line(shell);
    return true;
}

static void print_time(struct shell *shell, const char *label, const char *field)
{
    struct reader reader = reader_of(shell->vm->core);
    const uint64_t milliseconds = get_named(shell, &reader, shell->vm->ras, "J9RAS", field);
    const time_t seconds = (time_t)(milliseconds / 1000);
    struct tm parts;
    char text[64];
    if (milliseconds && gmtime_r(&seconds, &parts) && strftime(text, sizeof text, "%Y/%m/%d %H:%M:%S", &parts))
        shell_print_line(shell, "%s: %s:%03" PRIu64 " UTC", label, text, milliseconds % 1000);
}

bool run_info_sys(struct shell *shell)
{
    shell_print_line(shell, "\nMachine OS:\t%s", ras_text(shell, "osname"));
    shell_print_line(shell, "Machine name:\t%s", ras_text(shell, "hostname"));
    shell_print_line(shell, "System memory:\t%s\n", ras_number(shell, "memory"));
    print_time(shell, "Dump creation time", "dumpTimeMillis");
    shell_print_line(shell, "\nJava version:");
    shell_print_line(shell, "%s\n", text_behind(shell, shell->vm->ras, "J9RAS", "serviceLevel"));
    print_time(shell, "JVM start time", "startTimeMillis");
    return true;
}

static int compare_sizes(const void *a, const void *b)
{
    return compare_u64(((const struct segment *)a)->size, ((const struct segment *)b)->size);
}

static void print_segment(struct shell *shell, const struct segment *segment)
{
    const struct core *core = shell->vm->core;
    const struct file_mapping *file = core_mapping_at(core, segment->address);
    const char *absence = segment->present < segment->dumped ? "\t(truncated)"
                          : !segment->dumped                 ? "\t(not dumped)"
                          : segment->dumped < segment->size  ? "\t(partly dumped)"
                                                             : "";
    shell_print_line(shell, "0x%016" PRIx64 "\t0x%016" PRIx64 "\t0x%016" PRIx64 "\t%-27s\t%s%s%s%s%s%s",
                     segment->address, segment->address + segment->size - 1, segment->size,
                     TEXT(shell, "(%s)", grouped(shell, segment->size)), segment->flags & PF_R ? "R" : "",
                     segment->flags & PF_W ? "W" : "", segment->flags & PF_X ? "X" : "", file ? "\t" : "",
                     file ? file->path : "", absence);
}

bool run_info_mmap(struct shell *shell)
{
    uint64_t address = 0;
    bool has_address = false, sorts_by_size = false;
    FOR_EACH(word, shell->words) {
        sorts_by_size |= string_equals(*word, "-sort:size");
        has_address |= **word != '-';
        if (**word != '-' && !parse_number(shell, *word, 16, &address))
            return false;
    }
    LIST(struct segment) segments = {0};
    FOR_EACH(segment, shell->vm->core->segments)
        if (!has_address || address - segment->address < segment->size)
            PUSH(shell->arena, segments, *segment);
    if (!segments.count)
        return refuse_address(shell, address, "mapping");
    if (sorts_by_size)
        SORT(segments, compare_sizes);
    shell_print_line(
        shell, "Start Address   \tEnd Address     \tSize            \tSize                       \tRead/Write/Execute");
    uint64_t total = 0;
    FOR_EACH(segment, segments) {
        print_segment(shell, segment);
        total += segment->size;
    }
    shell_print_line(shell, "Total size: " HEX " (%s) bytes", total, grouped(shell, total));
    if (shell_crash(shell)->written_by_jvm)
        shell_print_line(shell,
                         "\nThe JVM made every mapping writable before it dumped, so the W flag is not meaningful.");
    return true;
}
