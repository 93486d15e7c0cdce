#include "model/crash_values.h"

#include "util/demangle.h"
#include "util/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { SIGNAL_CODE_FROM_KERNEL = 0x80, X86_PAGE_FAULT = 14, X86_ERROR_WRITE = 2, X86_ERROR_FETCH = 16 };

constexpr uint32_t WINDOWS_STACK_OVERFLOW = 0xc00000fd;

/* Each between spaces. */
static const char x86_registers[] = " RAX RBX RCX RDX RSI RDI RBP RSP RIP EAX EBX ECX EDX ESI EDI EBP ESP EIP ";
static const char other_names[] =
    " Type vmState J9Generic_Signal_Number J9Generic_Signal Signal_Number Signal_Code ExceptionCode"
    " Windows_ExceptionCode ExceptionAddress Handler1 InaccessibleAddress InaccessibleReadAddress"
    " InaccessibleWriteAddress DEPAddress Module Module_base_address Symbol Symbol_address Method_being_compiled"
    " Compiled_method ERR TRAPNO RFlags FAULTVADDR DAR PSTATE psw1 Entry_Name Entry_Address ";
static const char *const special_registers[][2] = {
    {"PC", "pc"}, {"NIP", "pc"},  {"IAR", "pc"}, {"psw", "pc"},      {"SP", "sp"},       {"LINK", "lr"},
    {"LR", "lr"}, {"CTR", "ctr"}, {"FP", "x29"}, {"x29(FP)", "x29"}, {"x30(LR)", "x30"}, {"x31(SP)", "sp"},
};

static bool is_word_in_list(const char *list, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = strstr(list, name); at && length; at = strstr(at + 1, name))
        if (at > list && at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* The digits of R12, x12 or gpr12. */
static const char *get_register_digits(const char *name)
{
    const char *digits = name + (starts_with(name, "gpr") ? 3 : name[0] == 'R' || name[0] == 'x');
    const size_t count = strspn(digits, "0123456789");
    return digits > name && count >= 1 && count <= 2 && !digits[count] ? digits : nullptr;
}

static const char *find_special_register(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(special_registers); i++)
        if (string_equals(name, special_registers[i][0]))
            return special_registers[i][1];
    return nullptr;
}

bool is_crash_value_name(const char *name)
{
    return get_register_digits(name) || is_word_in_list(x86_registers, name) || find_special_register(name) ||
           is_word_in_list(other_names, name);
}

struct crash_value *find_crash_value(const crash_values *values, const char *name)
{
    FOR_EACH(value, *values) {
        if (strcmp(value->name, name) == 0)
            return value;
    }
    return nullptr;
}

static const char *get_text(const crash_values *values, const char *name)
{
    const struct crash_value *value = find_crash_value(values, name);
    return value && *value->text ? value->text : nullptr;
}

/* Numbers are padded to 8 or 16 digits, so any other length was truncated. */
static struct j9t_number parse_hex(const char *text)
{
    const size_t digits = text ? strspn(text, "0123456789abcdefABCDEF") : 0;
    if ((digits != 8 && digits != 16) || (text[digits] && !isspace((unsigned char)text[digits])))
        return (struct j9t_number){0};
    return J9T_KNOWN(strtoull(text, nullptr, 16));
}

static struct j9t_number get_number(const crash_values *values, const char *name)
{
    const char *text = get_text(values, name);
    const char *handler = get_text(values, "Handler1");
    const bool is_pointer = string_contains(name, "ddress") || string_equals(name, "DAR");
    const bool is_truncated = is_pointer && text && handler && strlen(text) < strlen(handler);
    return parse_hex(is_truncated ? nullptr : text);
}

static uint64_t get_windows_code(const crash_values *values)
{
    return get_number(values, "ExceptionCode").value | get_number(values, "Windows_ExceptionCode").value;
}

/* Returns the POSIX signal that a Windows exception code stands for, or else the code's own name. */
static const char *get_windows_exception_name(struct arena *arena, uint64_t code)
{
    static const struct {
        uint32_t code;
        const char *name;
    } names[] = {
        {0x80000001, "STATUS_GUARD_PAGE_VIOLATION"},
        {0x80000002, "SIGBUS"},
        {0x80000003, "SIGTRAP"},
        {0xc0000005, "SIGSEGV"},
        {0xc0000006, "SIGBUS"},
        {0xc0000008, "STATUS_INVALID_HANDLE"},
        {0xc000000d, "STATUS_INVALID_PARAMETER"},
        {0xc0000017, "STATUS_NO_MEMORY"},
        {0xc000001d, "SIGILL"},
        {0xc0000025, "STATUS_NONCONTINUABLE_EXCEPTION"},
        {0xc0000028, "STATUS_BAD_STACK"},
        {0xc000007b, "STATUS_INVALID_IMAGE_FORMAT"},
        {0xc000008c, "STATUS_ARRAY_BOUNDS_EXCEEDED"},
        {0xc000008e, "SIGFPE"},
        {0xc0000090, "SIGFPE"},
        {0xc0000091, "SIGFPE"},
        {0xc0000094, "SIGFPE"},
        {0xc0000095, "SIGFPE"},
        {0xc0000096, "SIGILL"},
        {WINDOWS_STACK_OVERFLOW, "SIGSEGV"},
        {0xc000012d, "STATUS_COMMITMENT_LIMIT"},
        {0xc0000135, "STATUS_DLL_NOT_FOUND"},
        {0xc0000138, "STATUS_ORDINAL_NOT_FOUND"},
        {0xc0000139, "STATUS_ENTRYPOINT_NOT_FOUND"},
        {0xc0000142, "STATUS_DLL_INIT_FAILED"},
        {0xc0000374, "STATUS_HEAP_CORRUPTION"},
        {0xc0000409, "STATUS_STACK_BUFFER_OVERRUN"},
        {0xc0000417, "STATUS_INVALID_CRUNTIME_PARAMETER"},
        {0xc0000420, "STATUS_ASSERTION_FAILURE"},
        {0xc06d007e, "ERROR_MOD_NOT_FOUND"},
        {0xc06d007f, "ERROR_PROC_NOT_FOUND"},
        {0xe06d7363, "MSVC_CPP_EXCEPTION"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].code == code)
            return names[i].name;
    return arena_printf(arena, "EXCEPTION_%08" PRIX64, code);
}

/* The JVM prints "Segmentation error" for every Windows exception that it does not know, so the code comes first. */
static const char *get_signal_name(struct arena *arena, const crash_values *values)
{
    static const struct {
        const char *name, *type;
        uint64_t numbers[2];
    } signals[] = {
        {"SIGSEGV", "Segmentation error", {11, 11}}, {"SIGBUS", "Bus error", {7, 10}},
        {"SIGILL", "Illegal instruction", {4, 4}},   {"SIGFPE", "Floating point error", {8, 8}},
        {"SIGTRAP", "Unhandled trap", {5, 5}},
    };
    if (get_windows_code(values))
        return get_windows_exception_name(arena, get_windows_code(values));
    const uint64_t number = get_number(values, "Signal_Number").value;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (string_equals(get_text(values, "Type"), signals[i].type))
            return signals[i].name;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (number == signals[i].numbers[0] || number == signals[i].numbers[1])
            return signals[i].name;
    return nullptr;
}

static void apply_fault(const crash_values *values, struct j9t_failure *failure)
{
    static const struct {
        const char *name;
        enum j9t_access access;
    } addresses[] = {
        {"InaccessibleAddress", J9T_ACCESS_UNKNOWN},
        {"InaccessibleReadAddress", J9T_ACCESS_READ},
        {"InaccessibleWriteAddress", J9T_ACCESS_WRITE},
        {"DEPAddress", J9T_ACCESS_EXECUTE},
        {"DAR", J9T_ACCESS_UNKNOWN},
    };
    /* A signal that was sent, or a protection fault, has no address: what is printed then is something else. */
    const struct j9t_number code = failure->signal_code;
    const bool has_address = !code.known || (code.value > 0 && code.value < SIGNAL_CODE_FROM_KERNEL);
    if (!has_address || !(string_equals(failure->signal, "SIGSEGV") || string_equals(failure->signal, "SIGBUS")))
        return;
    for (size_t i = 0; i < COUNT_OF(addresses) && !failure->fault_address.known; i++) {
        failure->fault_address = get_number(values, addresses[i].name);
        failure->access = failure->fault_address.known ? addresses[i].access : J9T_ACCESS_UNKNOWN;
    }
    const struct j9t_number error = get_number(values, "ERR");
    if (error.known && get_number(values, "TRAPNO").value == X86_PAGE_FAULT) {
        const enum j9t_access data_access = error.value & X86_ERROR_WRITE ? J9T_ACCESS_WRITE : J9T_ACCESS_READ;
        failure->access = error.value & X86_ERROR_FETCH ? J9T_ACCESS_EXECUTE : data_access;
    }
}

/* Linux on Power does not show its byte order in its registers. */
static void apply_platform(const crash_values *values, struct j9t_vm *vm)
{
    static const struct {
        const char *name, *arch, *os;
    } indicators[] = {
        {"RDI", "x86-64", nullptr},
        {"RIP", "x86-64", nullptr},
        {"EDI", "x86", nullptr},
        {"x0", "aarch64", "macOS"},
        {"RFlags", nullptr, "macOS"},
        {"FAULTVADDR", nullptr, "macOS"},
        {"Windows_ExceptionCode", nullptr, "Windows"},
        {"PSTATE", "aarch64", "Linux"},
        {"NIP", nullptr, "Linux"},
        {"IAR", "ppc64", "AIX"},
        {"psw", "s390x", "Linux"},
        {"psw1", nullptr, "z/OS"},
        {"gpr0", "s390x", nullptr},
        {"ExceptionAddress", nullptr, "Windows"},
    };
    for (size_t i = 0; i < COUNT_OF(indicators); i++) {
        const char *text = get_text(values, indicators[i].name);
        if (text && !vm->arch && (strlen(text) == 16) != string_equals(indicators[i].arch, "x86"))
            vm->arch = indicators[i].arch;
        if (text && !vm->os)
            vm->os = indicators[i].os;
    }
}

/* As the core reader names it, or nullptr if the value is no general register. */
static const char *get_register_name(struct arena *arena, const char *name, const char *arch)
{
    const bool is_arm = string_equals(arch, "aarch64");
    if (get_register_digits(name))
        return arena_printf(arena, "%c%s", is_arm ? 'x' : 'r', get_register_digits(name));
    if (!is_word_in_list(x86_registers, name))
        return is_arm && string_equals(name, "LR") ? "x30" : find_special_register(name);
    char *lower = arena_strdup(arena, name);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

static void apply_registers(struct arena *arena, const crash_values *values, struct j9t_incident *incident)
{
    struct j9t_failure *failure = &incident->failure;
    size_t width = 0;
    FOR_EACH(value, *values) {
        const char *name = get_register_name(arena, value->name, incident->vm.arch);
        const struct j9t_number number = parse_hex(value->text);
        if (!name || !number.known || strlen(value->text) < width)
            continue;
        width = strlen(value->text);
        PUSH(arena, failure->registers, (struct j9t_register){.name = name, .value = number.value});
        if (string_equals(name, "pc") || string_equals(name, "rip") || string_equals(name, "eip"))
            failure->pc = number;
    }
    if (!failure->pc.known)
        failure->pc = get_number(values, get_text(values, "psw1") ? "psw1" : "ExceptionAddress");
    /* The top bit of a 31-bit PSW address is the addressing mode. */
    if (get_text(values, "psw1") && strlen(get_text(values, "psw1")) == 8)
        failure->pc.value &= INT32_MAX;
}

/* In a javacore that went through a log, other text may follow a value. A path may contain spaces before its end. */
static const char *copy_library_path(struct arena *arena, const char *text)
{
    static const char *const suffixes[] = {".so", ".dll", ".dylib"};
    for (const char *dot = text; dot && (dot = strchr(dot + 1, '.'));) {
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            if (!starts_with(dot, suffixes[i]))
                continue;
            const char *end = dot + strlen(suffixes[i]);
            end += strspn(end, ".0123456789");
            if (strchr(" \t\",;", *end))
                return arena_strndup(arena, text, (size_t)(end - text));
        }
    }
    return text;
}

static void apply_location(struct arena *arena, const crash_values *values, struct j9t_incident *incident)
{
    struct j9t_failure *failure = &incident->failure;
    const struct j9t_number base = get_number(values, "Module_base_address");
    failure->module_path = copy_library_path(arena, get_text(values, "Module"));
    failure->module = get_base_name(failure->module_path);
    if (failure->module && base.known && failure->pc.known && failure->pc.value >= base.value)
        failure->module_offset = J9T_KNOWN(failure->pc.value - base.value);
    if (string_contains(failure->module_path, "compressedrefs"))
        incident->vm.compressed_references = J9T_YES;
    if (string_contains(get_text(values, "Method_being_compiled"), ")"))
        failure->compiling = get_text(values, "Method_being_compiled");
    const char *compiled = get_text(values, "Compiled_method");
    if (compiled)
        failure->compiled_method =
            string_contains(compiled, ")") && !starts_with(compiled, "unknown") ? compiled : "unknown";
}

static const char *infer_os_from_registers(const crash_values *values)
{
    if (get_text(values, "gpr0"))
        return "z/OS";
    return get_text(values, "RDI") || get_text(values, "x0") ? "macOS" : nullptr;
}

void apply_crash_values(struct arena *arena, const crash_values *values, struct j9t_incident *incident)
{
    struct j9t_failure *failure = &incident->failure;
    const struct j9t_number state = get_number(values, "vmState");
    if (state.known && (uint32_t)state.value != UINT32_MAX) /* all ones: the thread is unknown to the VM */
        failure->vm_state = J9T_KNOWN((uint32_t)state.value);
    failure->signal = get_signal_name(arena, values) ?: failure->signal;
    failure->signal_code = get_number(values, "Signal_Code");
    if (get_windows_code(values) == WINDOWS_STACK_OVERFLOW)
        failure->native_stack_exhausted = J9T_YES;
    apply_fault(values, failure);
    apply_platform(values, &incident->vm);
    /* Only Linux numbers this signal 7. The other systems differ in their registers. */
    if (!incident->vm.os && string_equals(failure->signal, "SIGBUS") && get_number(values, "Signal_Number").value == 10)
        incident->vm.os = get_text(values, "R0") ? "AIX" : infer_os_from_registers(values);
    apply_registers(arena, values, incident);
    apply_location(arena, values, incident);
}

void apply_crash_symbol(struct arena *arena, const crash_values *values, struct j9t_failure *failure)
{
    const bool is_zos = get_text(values, "Entry_Name") != nullptr;
    const char *symbol = get_text(values, is_zos ? "Entry_Name" : "Symbol");
    const struct j9t_number start = get_number(values, is_zos ? "Entry_Address" : "Symbol_address");
    struct j9t_native_frame *top = failure->native_stack.items;
    if (!symbol || !start.known || !failure->pc.known || !top || top->symbol || top->pc.value < start.value)
        return;
    top->symbol = demangle_symbol(arena, symbol);
    top->symbol_offset = J9T_KNOWN(top->pc.value - start.value);
}
