"""The ways in which the shell differs from jdmpview on purpose. docs/shell.md explains each under its name.

A rule takes both outputs as lists of lines, and gives them back with that one difference removed.
"""
import collections
import re

Rule = collections.namedtuple("Rule", "name commands apply")
STRUCT = (r"!(?!(j9object|j9statics|j9classshape|j9vtables|j9x|(continuation)?stack(slots)?|bytecodes"
          r"|jitmetadatafrompc) )[\w$]+ 0x")
SLOTS = r"!(continuation)?stackslots"
ROM = r"!dumpromclass|!bytecodes"


def replace(pattern, replacement=""):
    def apply(ours, theirs):
        return [[re.sub(pattern, replacement, line).rstrip() for line in lines] for lines in (ours, theirs)]
    return apply


def drop(pattern):
    def apply(ours, theirs):
        return [[line for line in lines if not re.search(pattern, line)] for lines in (ours, theirs)]
    return apply


def keep(pattern):
    """Compares only what the pattern's groups match."""
    def apply(ours, theirs):
        return [[" ".join(found.groups()) for found in map(re.compile(pattern).search, lines) if found]
                for lines in (ours, theirs)]
    return apply


def drop_sections(start, end):
    """From a line that matches `start` up to one that matches `end`."""
    def without(lines):
        is_inside = False
        for line in lines:
            is_inside = bool(re.match(start, line)) or (is_inside and not re.match(end, line))
            if not is_inside:
                yield line
    return lambda ours, theirs: [list(without(ours)), list(without(theirs))]


def pairwise(is_excused):
    """For outputs of equal length: takes our line for theirs where the function excuses the pair."""
    def apply(ours, theirs):
        if len(ours) != len(theirs):
            return ours, theirs
        return ours, [mine if is_excused(mine, other) else other for mine, other in zip(ours, theirs)]
    return apply


def in_any_order(ours, theirs):
    return sorted(ours), sorted(theirs)


def jdmpview_failed(ours, theirs):
    """Compares what it printed before it gave up."""
    for index, line in enumerate(theirs):
        if re.search("Problem running command|^Stack walk result|^Exception while|(?<!/)CorruptDataException", line):
            return ours[:index], theirs[:index]
    return ours, theirs


def unescape(ours, theirs):
    """Text from a dump stays on one line here, with escapes; jdmpview prints it raw."""
    def raw(line):
        return re.sub(r"\\x([01789][0-9a-f])|\\u(20[26].)", lambda found: chr(int(found[1] or found[2], 16)), line)
    return [[part.rstrip() for line in lines for part in re.sub("\0|\ufffd", "?", raw(line)).split("\n")
             if part.strip()] for lines in (ours, theirs)]


def hidden_fields_last(ours, theirs):
    return [sorted(lines, key=lambda line: line if line.endswith("<hidden>") else "") for lines in (ours, theirs)]


def plain_counts(ours, theirs):
    def plain(line):
        return re.sub(r"(?:\w+\()?0x(\w+)\)? slots$", lambda found: f"{int(found[1], 16)} slots", line)
    return ours, list(map(plain, theirs))


def by_field(is_excused):
    """Like pairwise, for the lines of a structure. Raw text in jdmpview's annotations may have added lines."""
    def apply(ours, theirs):
        mine = {line.split(" = ")[0]: line for line in ours}
        return ours, [mine[key] if key in mine and is_excused(mine[key], line) else line
                      for line in theirs for key in [line.split(" = ")[0]]]
    return apply


def thread_names(ours, theirs):
    def mended(line):
        try:
            return line.encode("latin-1").decode()
        except UnicodeError:
            return line
    return ours, list(map(mended, theirs))


def has_hash_slots(mine, other):
    """Ours is larger, by no more than a slot for each instance."""
    mine, other = mine.split(), other.split()
    return mine[0::2] == other[0::2] and mine[0].isdigit() and 0 < int(mine[1]) - int(other[1]) <= 8 * int(mine[0])


def has_more_leaves(mine, other):
    mine, other = mine.split(), other.split()
    return mine[0::2] == other[0::2] and mine[-1].startswith("[") and (int(mine[1]) - int(other[1])) % 2048 == 0


def thrown_names(ours, theirs):
    """jdmpview repeats a method's first exception in place of the others."""
    mended = list(ours)
    for index, line in enumerate(ours):
        for later in range(2, 1 + int((re.match(r"  Thrown Exceptions \((\d+)", line) or [0, 0])[1])):
            mended[index + later] = ours[index + 1]
    return mended, theirs


def outer_indexes(ours, theirs):
    """Only below two or more inlined frames."""
    def without(lines):
        is_deep = False
        for line in lines:
            is_deep = "inlineDepth = 2" in line or is_deep
            yield re.sub(r"index = -?\d+(?=, inlineDepth = 0)", "", line) if is_deep else line
            is_deep = is_deep and "inlineDepth = 0" not in line
    return list(without(ours)), list(without(theirs))


def java_threads(ours, theirs):
    """By name: each thread's object, what it waits for, and its methods."""
    def threads(lines):
        found = {}
        for line in lines:
            if line.startswith("    name: "):
                current = found.setdefault(line, [])
                current.clear()
            elif re.match(r"    (Thread object|ID):|      (waiting to [\w ]+|parked on): \w|     bp:", line):
                current.append(re.sub(r'bp: \w+|  source: .*| owner name: "?<.*', "", line))
        return found
    ours, theirs = threads(ours), threads(theirs)
    for name, lines in theirs.items():
        if not any("method:" in line for line in lines):
            ours[name] = ours.get(name, [])[:len(lines)]
    return [[line for name in sorted(found) for line in [name] + found[name]] for found in (ours, theirs)]


def shifted_jit_entries(ours, theirs):
    rows = [line.split("\t") for line in ours[2:]]
    entries = [line.split("\t")[2] for line in theirs[2:3]] + [row[2] for row in rows]
    return ours[:2] + ["\t".join(row[:2] + [entry] + row[3:]) for row, entry in zip(rows, entries)], theirs


def blank_code(ours, theirs):
    """jdmpview takes bytecodes that were blanked for nops."""
    if not any("all zeros in this dump" in line for line in ours):
        return ours, theirs
    return drop(r"^ *\d+ nop$|all zeros in this dump")(ours, theirs)


def unknown_slots(ours, theirs):
    unknown = {line.replace("?-Slot", "I-Slot"): line for line in ours if "?-Slot" in line}
    return ours, [unknown.get(line, line) for line in theirs]


def method_entries(ours, theirs):
    """In a frame at its method's entry, jdmpview goes by the signature, and we by the bytecodes."""
    ours_by_slot = {re.sub(".-Slot", "", line): line for line in ours}
    mended, is_at_entry = [], False
    for line in theirs:
        is_at_entry = "At method entry" in line or (is_at_entry and " frame: " not in line)
        if "At method entry" not in line:
            mended.append(ours_by_slot.get(re.sub(".-Slot", "", line), line) if is_at_entry else line)
    return ours, mended


def only_theirs(key):
    """We may show more."""
    return lambda ours, theirs: ([line for line in ours if key(line) in set(map(key, theirs))], theirs)


def unless(is_incomparable):
    return lambda ours, theirs: ([], []) if is_incomparable("\n".join(ours), "\n".join(theirs)) else (ours, theirs)


def trace_entries(ours, theirs):
    """Without the formats of the JVM's own Java version, we print no texts."""
    has_texts = any(re.search(r" (Event|Entry) ", line) for line in ours)
    return keep(r"^\d\d:\d\d:\S+ +\*?0x0*(\w+) (\S+)" + (r" +(\w+) +(.*)" if has_texts else ""))(ours, theirs)


DIFFERENCES = [
    Rule("crash-registers", "!stack", unless(lambda ours, theirs: re.search(
        "STACK_CORRUPT|unhandled frame type", theirs) and "Stack walk result" not in ours)),
    Rule("failures", ".", jdmpview_failed),
    Rule("failures", STRUCT, unless(lambda ours, theirs: "can be read" in ours and "<FAULT>" in theirs)),
    Rule("absent", "x/j|whatis|info heap", replace(r"(<<corrupt heap name>>|Generational|Flat|Metronome)@", "@")),
    Rule("absent", "!monitors", replace(r'<FAULT>|"<name not in the dump>"')),
    Rule("absent", "!coreinfo", drop(r"Corrupt System Property|^  <FAULT")),
    Rule("absent", "!vthreads", unless(lambda ours, theirs: "has no virtual threads" in ours and "19" in theirs)),
    Rule("absent", ROM, blank_code),
    Rule("absent", SLOTS, unknown_slots),
    Rule("slot-details", SLOTS, method_entries),
    Rule("crash-registers", "!gpinfo", lambda ours, theirs: (
        ours[:1] if "From the signal's context:" in ours else ours, theirs)),
    Rule("command-line", "!coreinfo|info proc", lambda ours, theirs: [
        [line for before, line in zip([""] + lines, lines) if not re.match("COMMANDLINE|\t Command line:", before)]
        for lines in (ours, theirs)] if "JAVA_COMMAND_LINE=" not in "".join(ours) else (ours, theirs)),
    Rule("virtual-threads", "!vthreads", replace(r" \(mounted: .*")),
    Rule("virtual-threads", "!vthreads", only_theirs(str)),
    Rule("escapes", STRUCT, replace(r'(U8\*? \w+ = !j9x \w+) // ".*', r"\1")),
    Rule("escapes", STRUCT, drop(r"^(?!\t0x\w+: |  Fields for |}$|[\w$]+ at 0x|[A-Z][\w ]+: |To view )")),
    Rule("escapes", ".", unescape),
    Rule("escapes", r"hexdump|[-+]$|find ", replace("'", ",")),
    Rule("escapes", "!threads|!monitors|info thread|deadlock", thread_names),
    Rule("annotations", STRUCT, by_field(lambda mine, other: mine.startswith(other + " // "))),
    Rule("annotations", STRUCT, replace(r" ?(// )?<(FAULT|no object|no class).*", " <FAULT")),
    Rule("annotations", "info mmap", replace(r"(\t[RWX]*)\t[/(].*|^The JVM made every.*|^0x0+\t0xf+\t.*", r"\1")),
    Rule("annotations", "info mmap", drop("^$")),
    Rule("left-out", "info mmap", drop(r"^Total size \(Readable")),
    Rule("annotations", "!monitors", replace(r"Owner:\t!j9(vm)?thread .*", "Owner:")),
    Rule("field-values", STRUCT, by_field(lambda mine, other: re.search(
        r": (\w+:\d+|I8|J9SRP\*|J9W?SRP\((U\d+|UDATA|J9SRP.*)\)|j9object(monitor|class)_t) ", other))),
    Rule("field-values", STRUCT, replace(r"(= !\w*_j?)(class|struct) ", r"\1 ")),
    Rule("field-values", "x/j", replace(r"(= |\t)(-\d+) \(0x\w+\)", r"\1\2")),
    Rule("field-values", "x/j", replace(r"'.*' (\(0x\w+\))$", r"\1")),
    Rule("field-values", "!j9object", replace(r", -?(\d{9,}\.\d+|[nN]a[nN]|inf|Infinity)F$|, '.*$|^'$")),
    Rule("field-values", "!jitmetadatafrompc", keep(r"(\w+) = (?:!\w+ )?(0x\w+)")),
    Rule("field-values", "!jitmetadatafrompc", only_theirs(lambda line: line.split()[0])),
    Rule("array-names", r"!j9object|!j9class ", replace(r"(// |Class name: )\[+[LA-Z].*", r"\1[")),
    Rule("array-names", r"!classforname", replace(r"named void\[", "named short[")),
    Rule("order", r"!j9object|!j9classshape", hidden_fields_last),
    Rule("order", "!classloaderssummary", replace(r"^ *\d+\)")),
    Rule("order", "!classloaderssummary", lambda ours, theirs: [
        [str(sorted(line.split(", "))) if re.search(r", \D", line) else line for line in lines]
        for lines in (ours, theirs)]),
    Rule("order", "info class$", lambda ours, theirs: [
        sorted(lines, key=lambda line: (line.split()[2:], line.split()[0])) for lines in (ours, theirs)]),
    Rule("order", r"!vthreads|!classloaderssummary|info proc|!coreinfo|!romclassforname|!methodforname", in_any_order),
    Rule("finalize-link", r"!j9object|!j9classshape", lambda ours, theirs: (
        [line for line in ours if "finalizeLink" not in line or line in theirs], theirs)),
    Rule("jit-vtable", "!j9vtables", shifted_jit_entries),
    Rule("line-numbers", ROM, replace(r"(?<=Line:) +(-?\d+)", lambda found: f" {int(found[1]) % 65536}")),
    Rule("hash-slots", "info class$", pairwise(has_hash_slots)),
    Rule("arraylets", "info class$", pairwise(has_more_leaves)),
    Rule("hash-slots", "info class", drop("[Tt]otal size of")),
    Rule("left-out", "info heap", drop(r"Shared:|Executable:|Read Only:")),
    Rule("left-out", "info proc", drop(r"^\t  ([\d ]+ \d+|\d+)$|JIT .*, AOT ")),
    Rule("left-out", "!findinstances", drop(r"^(Corruptions encountered: \d+|=+|[- ]+|Address +Class Name)$")),
    Rule("left-out", "!j9classshape", lambda ours, theirs: (
        (ours[:1], theirs[:1]) if "None: it is an interface." in ours else (ours, theirs))),
    Rule("left-out", "x/j", drop(r"^\t   (declared fields|fields inherited from .*):$|^ \t|references:")),
    Rule("rom-sections", ROM, replace(r"^Enclosing (Class|Method): .*?(?=Basic Access)")),
    Rule("rom-sections", ROM, drop_sections(
        r"  (StackMapTable|Annotation Info|Method Parameters|Internal Attribute Flags|Native Argument Count)|Permitted",
        r"  (Name|Max Stack|Call Sites|Debug Info)|Fields|Found")),
    Rule("rom-flags", ROM, replace(r"(Access Flags \(\w+\)):.*", r"\1")),
    Rule("thrown-exceptions", ROM, thrown_names),
    Rule("slot-details", SLOTS, drop(r"Using \w+ mapper|New ELS|I2J values|stackMap=|RegisterMap\[|-Slot.*\(jit_")),
    Rule("slot-details", SLOTS, drop(r"\t[\w ]+ resolve$|unwindSP initialized to")),
    Rule("slot-details", "!continuationstackslots", drop(r"Initial values")),
    Rule("slot-details", SLOTS, plain_counts),
    Rule("slot-details", SLOTS, drop(r" for 0 slots$")),
    Rule("slot-details", SLOTS, replace(r"walkThread = .*|PC offset = .*|UDATA\((\w+)\)", r"\1")),
    Rule("inlined-index", SLOTS, outer_indexes),
    Rule("field-values", "!j9statics", replace(r"( [FD] .* = 0x\w+) \(.*[eE.].*\)$", r"\1")),
    Rule("field-values", "x/j|info class ", replace(r"(= |\t)-?[\d.]+([eE][-+]?\d+|\.\d+) \(", r"\1(")),
    Rule("field-values", "info class ", replace(r"(= )(-\d+) \(0x\w+\)", r"\1\2")),
    Rule("finalize-link", "!j9object|!j9classshape|x/j", unless(lambda ours, theirs: re.search(
        r"(I ordinal = \w+ \(offset = 24\)|^24\tordinal\t|int ordinal = )", ours, re.M))),
    Rule("info-thread", "info thread", java_threads),
    Rule("trace", "!snapformat", trace_entries),
    Rule("trace", "!snapformat", replace(r"^\w+", lambda found: found[0].lower())),
    Rule("trace", "!snapformat", replace(r"[^ -~]|\?")),
    Rule("trace", "!snapformat", in_any_order),
]


def reconcile(command, ours, theirs):
    """Both outputs without their documented differences, and the names of those that occurred."""
    names = set()
    for rule in DIFFERENCES:
        if ours != theirs and re.match(rule.commands, command):
            before = distance(ours, theirs)
            ours, theirs = rule.apply(ours, theirs)
            if ours == theirs or distance(ours, theirs) < before:
                names.add(rule.name)
    return ours, theirs, names


def distance(ours, theirs):
    return len(set(ours) ^ set(theirs))
