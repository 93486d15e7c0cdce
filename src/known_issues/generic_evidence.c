#include "known_issues/generic_evidence.h"

#include "model/vm_state.h"
#include "util/text.h"

static bool has_matching_message(struct normalizer *normalizer, const struct issue_site *site, const char *pattern)
{
    FOR_EACH(message, site->messages)
        if (regex_match(&normalizer->matcher, pattern, *message))
            return true;
    return false;
}

static bool is_corruption_assertion(struct normalizer *normalizer, const struct j9t_assertion *assertion)
{
    static const char files[] =
        "Marking|Scavenger|CopyForward|Compact(?:or|Scheme)|Sweep|HeapRegion|HeapMap|Memory(?:Pool|SubSpace)|"
        "AllocateStats|"
        "CardTable|RememberedSet|RootScanner|Object(?:Model|Buffer|Scanner|Iterator)|ForwardedHeader|AccessBarrier|"
        "ClassLoaderManager|^(?:j?swalk|KeyHashTable|mthutil|omrmemtag|j9memtag)\\.c";
    return regex_match(&normalizer->matcher, files, assertion->file) ||
           regex_match(&normalizer->matcher, "eyecatcher|memoryCorruptionDetected|SlotValidator", assertion->condition);
}

bool is_generic_assertion(struct normalizer *normalizer, const struct issue_site *site)
{
    /* The accessors of the JIT's IL, and the checks that follow every optimization or evaluator. */
    static const char jit_files[] = "_inlines\\.hpp|^OMR(?:Node|ILOps|Block|Cfg)\\.|ByteCodeIterator|^CodeGenRA|"
                                    "^Relocation\\.|BinaryEncoding|PersistentAllocator|RegisterDependency";
    static const char conditions[] = "publicFlags|inNative|exclusiveCount|getEstimatedBinaryLength";
    return is_corruption_assertion(normalizer, &site->assertion) ||
           regex_match(&normalizer->matcher, jit_files, site->assertion.file) ||
           regex_match(&normalizer->matcher, conditions, site->assertion.condition) ||
           has_matching_message(normalizer, site, "cannot be evaluated|not implemented|Unimplemented|unreachable");
}

bool is_corruption_symptom(struct normalizer *normalizer, const struct issue_site *site)
{
    const bool is_in_collector =
        (site->vm_state.known && string_equals(get_vm_state_component(site->vm_state.value), "gc")) ||
        string_contains(site->module, "j9gc") ||
        (site->offsets.count && string_contains(site->offsets.items[0], "j9gc")) ||
        (site->frames.count && regex_match(&normalizer->matcher, "^(?:MM|GC)_", site->frames.items[0]));
    return is_in_collector || is_corruption_assertion(normalizer, &site->assertion) ||
           has_matching_message(normalizer, site, "\\w\\(\\): |corrupt|Invalid JIT return");
}

bool is_generic_function(struct normalizer *normalizer, const char *name)
{
    static const char pattern[] =
        "^(?:\\?|VM_\\w*Interpreter::run$|(?:debugB|b)ytecodeLoop|c_cInterpreter|cInterpreter|ffi_|(?:side)?[cC]allin|"
        "runCallInMethod|runJavaThread|gp(?:Protect|Check)|javaProtectedThreadProc|javaThreadProc|signalProtect|"
        "J9HookDispatch|(?:jitW|w)alk(?:Stack|Frame|BytecodeFrame|JITFrame)\\w*$|hashTable|pool_|avl_|"
        "(?:omr|j9)(?:mem|thread)_|CS2::|TR::Region::|TR_BitVector::|OMR::Node::|"
        "(?:OMR|J9)::(?:Optimizer::|CodeGenPhase::|Compilation::(?:compile|performOptimizations)$|"
        "CodeGenerator::(?:evaluate|generateCode|doInstructionSelection)$)|TR::CompilationInfoPerThread(?:Base)?::|"
        "MM_Parallel(?:Dispatcher|\\w*Task)::|dispatcher_thread_proc)";
    return regex_match(&normalizer->matcher, pattern, name);
}
