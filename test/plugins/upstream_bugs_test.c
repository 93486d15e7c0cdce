#include "support/suite.h"
#include "support/synthetic.h"

static struct dump *build_dump(const char *scene, struct jvm_options options)
{
    return dump_of_jvm(play_scene(scene, options));
}

static const struct j9t_finding *require_cause(struct dump *dump, const char *id)
{
    const struct j9t_finding *finding = finding_of(judge_dump(dump), id);
    ck_assert_msg(finding && finding->role == J9T_CAUSE, "%s is not the cause", id);
    return finding;
}

static void assert_no_match(const char *scene, const char *id)
{
    SCOPED(dump_release) struct dump *dump = build_dump(scene, (struct jvm_options){0});
    const struct j9t_incident *incident = judge_dump(dump);
    ck_assert_int_ne(incident->failure.kind, J9T_FAILURE_NONE);
    ck_assert_ptr_null(finding_of(incident, id));
}

START_TEST(null_class_object_on_every_cpu)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SCOPED(dump_release) struct dump *dump = build_dump("null-class-object", (struct jvm_options){.cpu = cpu});
        const struct j9t_finding *cause = require_cause(dump, "gc-null-class-object");
        ck_assert_int_eq(cause->confidence, J9T_CERTAIN);
        ck_assert_str_eq(cause->culprit, "demo/Logger");
        ck_assert(finding_mentions(cause, "3 copies"));
        ck_assert(finding_mentions(cause, "3 loaders of class demo/PluginLoader"));
        ck_assert(finding_mentions(cause, "AppClassLoader from /srv/shop/shop.jar"));
        ck_assert_int_eq(cause->upstream.applies, J9T_YES);
    }
}
END_TEST

START_TEST(upgrade_is_advised_only_before_the_fix)
{
    for (int is_fixed = 0; is_fixed < 2; is_fixed++) {
        const struct jvm_options options = {.release = is_fixed ? "0.24.0" : "0.23.0"};
        SCOPED(dump_release) struct dump *dump = build_dump("null-class-object", options);
        const struct j9t_finding *cause = require_cause(dump, "gc-null-class-object");
        ck_assert_int_eq(cause->upstream.applies, is_fixed ? J9T_NO : J9T_YES);
        ck_assert_int_eq(finding_mentions(cause, "pgrade"), !is_fixed);
    }
}
END_TEST

START_TEST(null_class_object_is_observed_before_it_crashes)
{
    SCOPED(dump_release) struct dump *dump = build_dump("null-class-object-latent", (struct jvm_options){0});
    const struct j9t_incident *incident = judge_dump(dump);
    ck_assert_uint_eq(incident->findings.count, 1);
    ck_assert_str_eq(incident->findings.items[0].id, "gc-null-class-object");
    ck_assert_int_eq(incident->findings.items[0].role, J9T_OBSERVATION);
}
END_TEST

START_TEST(a_class_that_is_still_being_loaded_is_no_finding)
{
    struct jvm *jvm = play_scene("healthy", (struct jvm_options){0});
    const uint64_t class = jvm_add_class(jvm, &(struct class_plan){.name = "demo/New"})->address;
    jvm_set(jvm, class, "J9Class.classObject", 0);
    jvm_set(jvm, class, "J9Class.initializeStatus", 3);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_uint_eq(judge_dump(dump)->findings.count, 0);
}
END_TEST

START_TEST(masked_eyecatcher_names_the_method_and_the_class)
{
    SCOPED(dump_release)
    struct dump *dump = build_dump("bad-receiver", (struct jvm_options){.with_shared_cache = true});
    const struct j9t_finding *cause = require_cause(dump, "jit-vpic-masked-eyecatcher");
    ck_assert_str_eq(cause->culprit, "demo/Shop.price");
    ck_assert(finding_mentions(cause, "demo/Shop.tax (line 32), inlined into demo/Shop.price (line 21)"));
    ck_assert(finding_mentions(cause, "The class demo/Holder"));
    ck_assert_int_eq(cause->upstream.applies, J9T_YES);
}
END_TEST

START_TEST(masked_eyecatcher_without_a_shared_cache_is_not_the_upstream_bug)
{
    SCOPED(dump_release) struct dump *dump = build_dump("bad-receiver", (struct jvm_options){0});
    ck_assert_int_eq(require_cause(dump, "jit-vpic-masked-eyecatcher")->upstream.applies, J9T_NO);
}
END_TEST

START_TEST(in_native_assertion_blames_the_hook_and_the_earlier_thread)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SCOPED(dump_release) struct dump *dump = build_dump("hooked-park", (struct jvm_options){.cpu = cpu});
        const struct j9t_finding *cause = require_cause(dump, "vm-in-native-assertion");
        ck_assert_str_eq(cause->culprit, "libprofiler.so");
        ck_assert(finding_mentions(cause, "jdk/internal/misc/Unsafe.park"));
        ck_assert(finding_mentions(cause, "\"contender-0\" failed at VMAccess.cpp:133"));
        ck_assert(finding_mentions(cause, "\"contender-1\" then failed"));
    }
}
END_TEST

START_TEST(hook_at_an_odd_address_is_found_behind_its_trampoline)
{
    struct jvm *jvm = play_scene("hooked-park", (struct jvm_options){});
    const uint64_t park = jvm_method(jvm, jvm_find_class(jvm, "jdk/internal/misc/Unsafe"), 0);
    const uint64_t target_slot = jvm_get(jvm, park, "J9Method.extra") - 12, trampoline = jvm_alloc(jvm, 16, 16);
    image_put(&jvm->image, trampoline, 2, 0xbb49);
    image_put(&jvm->image, trampoline + 2, 8, image_get(&jvm->image, target_slot, 8) + 1);
    image_put(&jvm->image, target_slot, 8, trampoline);
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert_pstr_eq(require_cause(dump, "vm-in-native-assertion")->culprit, "libprofiler.so");
}
END_TEST

START_TEST(stale_method_id_names_the_function_and_the_caller)
{
    SCOPED(dump_release)
    struct dump *dump = build_dump("stale-method-id", (struct jvm_options){.release = "0.51.0"});
    const struct j9t_finding *cause = require_cause(dump, "jvmti-stale-jmethodid");
    ck_assert_int_eq(cause->confidence, J9T_CERTAIN);
    ck_assert_str_eq(cause->culprit, "libprofiler.so");
    ck_assert(finding_mentions(cause, "GetMethodDeclaringClass"));
    ck_assert(finding_mentions(cause, "in register rbx"));
    ck_assert_int_eq(cause->upstream.applies, J9T_YES);
}
END_TEST

START_TEST(stale_method_id_is_found_from_the_page_of_the_fault_on_s390x)
{
    constexpr uint64_t UNMAPPED_PAGE = 0x123450000;
    struct jvm *jvm = play_scene("stale-method-id", (struct jvm_options){.cpu = CPU_S390X, .release = "0.51.0"});
    jvm->image.notes.registers[jvm->image.cpu->scratch[1]] = UNMAPPED_PAGE + 0x678;
    jvm->image.notes.address = UNMAPPED_PAGE;
    SCOPED(dump_release) struct dump *dump = dump_of_jvm(jvm);
    ck_assert(finding_mentions(require_cause(dump, "jvmti-stale-jmethodid"), "The ID is 0x123450678"));
}
END_TEST

START_TEST(callback_recursion_is_folded_and_counted)
{
    SCOPED(dump_release)
    struct dump *dump = build_dump("callback-recursion", (struct jvm_options){.release = "0.35.0", .java_version = 19});
    const struct j9t_finding *cause = require_cause(dump, "jvmti-callback-recursion");
    ck_assert_str_eq(cause->culprit, "libprofiler.so");
    ck_assert(finding_mentions(cause, "MethodEntry"));
    ck_assert(finding_mentions(cause, "4 native frames repeats 64 times"));
    ck_assert(finding_mentions(cause, "demo/Shop.rest is on the Java stack 60 times"));
    ck_assert_int_eq(cause->upstream.applies, J9T_YES);
}
END_TEST

START_TEST(look_alikes_do_not_match)
{
    assert_no_match("unverified-class", "gc-null-class-object");
    assert_no_match("eyecatcher-in-compiler", "jit-vpic-masked-eyecatcher");
    assert_no_match("vm-access-assertion", "vm-in-native-assertion");
    assert_no_match("live-method-id", "jvmti-stale-jmethodid");
    assert_no_match("recursion-in-agent", "jvmti-callback-recursion");
}
END_TEST

SUITE("upstream bugs", null_class_object_on_every_cpu, upgrade_is_advised_only_before_the_fix,
      null_class_object_is_observed_before_it_crashes, a_class_that_is_still_being_loaded_is_no_finding,
      masked_eyecatcher_names_the_method_and_the_class,
      masked_eyecatcher_without_a_shared_cache_is_not_the_upstream_bug,
      in_native_assertion_blames_the_hook_and_the_earlier_thread, hook_at_an_odd_address_is_found_behind_its_trampoline,
      stale_method_id_names_the_function_and_the_caller, stale_method_id_is_found_from_the_page_of_the_fault_on_s390x,
      callback_recursion_is_folded_and_counted, look_alikes_do_not_match)
