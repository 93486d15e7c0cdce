/* One method, assembled here in both byte orders, as the shell lists it and as the collector sees its slots. */
#include "shell/session.h"
#include "vm/slot_flow.h"

#include <inttypes.h>

enum { STRING = 1, CLASS, FIELD, METHOD, LONG, POOL_COUNT };
enum { CODE_SIZE = 61, HAS_EXCEPTIONS = 0x20000 };

struct assembly {
    struct jvm *jvm;
    uint64_t at;
};

static void emit(struct assembly *assembly, size_t size, uint64_t value)
{
    image_put(&assembly->jvm->image, assembly->at, size, value);
    assembly->at += size;
}

static void emit_with(struct assembly *assembly, uint8_t opcode, size_t size, uint64_t operand)
{
    emit(assembly, 1, opcode);
    if (size)
        emit(assembly, size, operand);
}

static uint64_t utf8(struct jvm *jvm, const char *text)
{
    struct assembly assembly = {jvm, jvm_alloc(jvm, 2 + strlen(text), 2)};
    const uint64_t start = assembly.at;
    emit(&assembly, 2, strlen(text));
    while (*text)
        emit(&assembly, 1, (uint8_t)*text++);
    return start;
}

static uint64_t name_at(struct jvm *jvm, uint64_t record, const char *name, const char *signature)
{
    jvm_set(jvm, record, "J9ROMNameAndSignature.name", utf8(jvm, name));
    jvm_set(jvm, record, "J9ROMNameAndSignature.signature", utf8(jvm, signature));
    return record;
}

static void add_member(struct jvm *jvm, uint64_t entry, const char *name, const char *signature)
{
    jvm_set(jvm, entry, "J9ROMFieldRef.classRefCPIndex", CLASS);
    jvm_set(jvm, entry, "J9ROMFieldRef.nameAndSignature",
            name_at(jvm, jvm_new(jvm, "J9ROMNameAndSignature"), name, signature));
}

static uint64_t add_rom_class(struct jvm *jvm)
{
    const uint64_t size = find_shape(&jvm->shapes, "J9ROMClass")->size;
    const uint64_t rom = jvm_alloc(jvm, size + UINT64_C(8) * POOL_COUNT, 8), pool = rom + size,
                   kinds = jvm_alloc(jvm, 8, 4);
    jvm_set(jvm, rom, "J9ROMClass.className", utf8(jvm, "demo/Shop"));
    jvm_set(jvm, rom, "J9ROMClass.romMethodCount", 1);
    jvm_set(jvm, rom, "J9ROMClass.romConstantPoolCount", POOL_COUNT);
    jvm_set(jvm, rom, "J9ROMClass.cpShapeDescription", kinds);
    image_put(&jvm->image, kinds, 4, 0x07010200);
    image_put(&jvm->image, kinds + 4, 4, 0x0509);
    jvm_set(jvm, pool + UINT64_C(8) * STRING, "J9ROMStringRef.utf8Data", utf8(jvm, "red\033[31m\nline"));
    jvm_set(jvm, pool + UINT64_C(8) * CLASS, "J9ROMClassRef.name", utf8(jvm, "demo/Till"));
    add_member(jvm, pool + UINT64_C(8) * FIELD, "total", "J");
    add_member(jvm, pool + UINT64_C(8) * METHOD, "add", "(J[Ljava/lang/String;)Ljava/lang/Object;");
    image_put(&jvm->image, pool + UINT64_C(8) * LONG, 8, UINT64_C(0x1122334455667788));
    return rom;
}

/* static void sell(Till till, int count), with a third local that only the handler reads. */
static void emit_code(struct assembly *code)
{
    emit_with(code, 18, 1, STRING);  /*  0 ldc */
    emit_with(code, 77, 0, 0);       /*  2 astore2 */
    emit_with(code, 42, 0, 0);       /*  3 aload0 */
    emit_with(code, 89, 0, 0);       /*  4 dup */
    emit_with(code, 180, 2, FIELD);  /*  5 getfield */
    emit_with(code, 1, 0, 0);        /*  8 aconstnull */
    emit_with(code, 182, 2, METHOD); /*  9 invokevirtual */
    emit_with(code, 16, 1, 0xfd);    /* 12 bipush -3 */
    emit_with(code, 95, 0, 0);       /* 14 swap */
    emit_with(code, 75, 0, 0);       /* 15 astore0 */
    emit_with(code, 171, 1, 0);      /* 16 lookupswitch, and its padding */
    emit(code, 2, 0);
    const uint32_t words[] = {44 - 16, 2, (uint32_t)-7, 49 - 16, 1000, 44 - 16};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        emit(code, 4, words[i]);
    emit_with(code, 20, 2, LONG); /* 44 ldc2lw */
    emit_with(code, 88, 0, 0);    /* 47 pop2 */
    emit_with(code, 172, 0, 0);   /* 48 return0 */
    emit_with(code, 213, 2, 1);   /* 49 iincw */
    emit(code, 2, (uint16_t)-300);
    emit_with(code, 167, 2, (uint16_t)(3 - 54)); /* 54 goto 3 */
    emit_with(code, 221, 2, 2);                  /* 57 aloadw */
    emit_with(code, 191, 0, 0);                  /* 60 athrow */
}

static uint64_t add_rom_method(struct jvm *jvm)
{
    const uint64_t size = find_shape(&jvm->shapes, "J9ROMMethod")->size, rom = jvm_alloc(jvm, size + 128, 8);
    name_at(jvm, rom, "sell", "(Ldemo/Till;I)V");
    jvm_set(jvm, rom, "J9ROMMethod.modifiers", ACC_STATIC | HAS_EXCEPTIONS);
    jvm_set(jvm, rom, "J9ROMMethod.bytecodeSizeLow", CODE_SIZE);
    jvm_set(jvm, rom, "J9ROMMethod.argCount", 2);
    jvm_set(jvm, rom, "J9ROMMethod.tempCount", 1);
    struct assembly code = {jvm, rom + size};
    emit_code(&code);
    code.at = rom + size + round_up(CODE_SIZE, 4);
    emit(&code, 2, 1);
    emit(&code, 2, 0);
    const uint32_t handler[] = {3, 12, 57, CLASS};
    for (size_t i = 0; i < COUNT_OF(handler); i++)
        emit(&code, 4, handler[i]);
    return rom + size;
}

/* Changes the byte at `index` to `byte`, unless the index is negative. */
static struct dump *dump_with_code(enum target_cpu cpu, int index, uint8_t byte, uint64_t *method_ret)
{
    static const char *const shapes[] = {
        "J9ROMConstantPoolItem slot1:U32 slot2:U32",
        "J9ROMStringRef utf8Data:J9SRP(J9UTF8)",
        "J9ROMClassRef name:J9SRP(J9UTF8)",
        "J9ROMFieldRef classRefCPIndex:U32 nameAndSignature:J9SRP(J9ROMNameAndSignature)",
        "J9ExceptionInfo catchCount:U16 throwCount:U16",
        "J9ExceptionHandler startPC:U32 endPC:U32 handlerPC:U32 exceptionClassIndex:U32",
    };
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){.cpu = cpu});
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        define_shape(&jvm->shapes, shapes[i]);
    const struct jvm_class *class = jvm_add_class(jvm, &(struct class_plan){"demo/Other", .methods = {"sell()V"}});
    const uint64_t bytecodes = add_rom_method(jvm);
    *method_ret = jvm_method(jvm, class, 0);
    jvm_set(jvm, class->address, "J9Class.romClass", add_rom_class(jvm));
    jvm_set(jvm, *method_ret, "J9Method.bytecodes", bytecodes);
    if (index >= 0)
        image_put(&jvm->image, bytecodes + (uint64_t)index, 1, byte);
    return dump_of_jvm(jvm);
}

START_TEST(a_method_is_listed_alike_in_both_byte_orders)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        uint64_t method;
        SCOPED(dump_release) struct dump *dump = dump_with_code(cpu, -1, 0, &method);
        const char *listing = answer_to(dump, "!bytecodes %" PRIu64, method);
        ASSERT_HAS(listing, "     3  12  57   demo/Till\n");
        ASSERT_HAS(listing, "    0 ldc 1 (java.lang.String) red\\x1b[31m\\x0aline\n"
                            "    2 astore2 \n"
                            "    3 aload0 \n"
                            "    4 dup \n"
                            "    5 getfield 3 demo/Till.total J\n"
                            "    8 aconstnull \n"
                            "    9 invokevirtual 4 demo/Till.add(J[Ljava/lang/String;)Ljava/lang/Object;\n"
                            "   12 bipush -3\n"
                            "   14 swap \n"
                            "   15 astore0 \n"
                            "   16 lookupswitch pairs 2\n"
                            "        default         44\n"
                            "             -7         49\n"
                            "           1000         44\n"
                            "   44 ldc2lw 5 (long) 0x1122334455667788\n"
                            "   47 pop2 \n"
                            "   48 return0 \n"
                            "   49 iincw 1 -300\n"
                            "   54 goto 3\n"
                            "   57 aloadw 2\n"
                            "   60 athrow \n");
    }
}
END_TEST

START_TEST(slots_are_references_where_the_bytecodes_say_so)
{
    static const struct {
        uint32_t index;
        const char *locals, *operands;
    } expected[] = {
        {0, "OII", ""},    {3, "OIO", ""},   {5, "IIO", "OO"}, {9, "IIO", "OIIO"}, {14, "IIO", "OI"},
        {15, "IIO", "IO"}, {16, "OIO", "I"}, {44, "III", ""},  {47, "III", "II"},  {57, "IIO", "O"},
    };
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        uint64_t address;
        SCOPED(dump_release) struct dump *dump = dump_with_code(cpu, -1, 0, &address);
        const struct java_method *method = method_at(dump->vm, address);
        ck_assert_str_eq(argument_slot_types(method, &dump->arena), "OI");
        for (size_t i = 0; i < COUNT_OF(expected); i++) {
            ck_assert_pstr_eq(local_slot_types(dump->vm, method, expected[i].index, &dump->arena), expected[i].locals);
            ck_assert_pstr_eq(operand_slot_types(dump->vm, method, expected[i].index, &dump->arena),
                              expected[i].operands);
        }
    }
}
END_TEST

START_TEST(an_unknown_opcode_gives_no_slot_types)
{
    uint64_t address;
    SCOPED(dump_release) struct dump *dump = dump_with_code(CPU_X86_64, 4, 0xfe, &address);
    const struct java_method *method = method_at(dump->vm, address);
    ck_assert_ptr_null(local_slot_types(dump->vm, method, 0, &dump->arena));
    ck_assert_ptr_null(operand_slot_types(dump->vm, method, 9, &dump->arena));
    ASSERT_HAS(answer_to(dump, "!bytecodes %" PRIu64, address),
               "    4 <FAULT: 0xfe is an invalid or truncated bytecode>");
}
END_TEST

START_TEST(no_damaged_byte_breaks_the_listing_or_the_analysis)
{
    static const uint8_t bytes[] = {0x7f, 170, 171, 200, 0xff};
    for (int index = 0; index < CODE_SIZE + 23; index++) {
        uint64_t address;
        SCOPED(dump_release)
        struct dump *dump = dump_with_code(CPU_X86_64, index, bytes[(size_t)index % sizeof bytes], &address);
        const struct java_method *method = method_at(dump->vm, address);
        ASSERT_HAS(answer_to(dump, "!bytecodes %" PRIu64, address), "Name: sell");
        for (uint32_t at = 0; at <= CODE_SIZE; at++) {
            const char *locals = local_slot_types(dump->vm, method, at, &dump->arena);
            const char *operands = operand_slot_types(dump->vm, method, at, &dump->arena) ?: "";
            ck_assert(!locals || strspn(locals, "IO") == 3);
            ck_assert_uint_eq(strspn(operands, "IO"), strlen(operands));
        }
    }
}
END_TEST

SUITE("bytecodes", a_method_is_listed_alike_in_both_byte_orders, slots_are_references_where_the_bytecodes_say_so,
      an_unknown_opcode_gives_no_slot_types, no_damaged_byte_breaks_the_listing_or_the_analysis)
