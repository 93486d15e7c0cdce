#include "shell/table.h"

const struct unsupported_command unsupported_commands[] = {
    {"open,close,context,!context,!setvm", "one 'j9triage shell' for each dump"},
    {"cmdfile", "the option -cmdfile"},
    {"history,his", "the arrow keys"},
    {"set,show,log", "> FILE or >> FILE after a command"},
    {"cd,pwd,plugins,!plugins,!time,!foreach,!do,!whatissetdepth", nullptr},
    {"heapdump", "'j9triage heap export'"},
    {"info lock", "!monitors all"},
    {"info jitm", "!jitmetadatafrompc"},
    {"!buildflags,!runtimesettings,!showdumpagents,!vmcheck,!dclibs,!extractmemory,!tpconfig", nullptr},
    {"!snaptrace", "!snapformat"},
    {"!ranges", "info mmap"},
    {"!find,!findall,!findnext,!findpattern", "find, findptr and findnext"},
    {"!nativestacks,!nstack", "info thread"},
    {"!walkj9pool,!walkj9hashtable,!walkinterntable,!dumpcontload", nullptr},
    {"!findstackvalue,!localmap,!stackmap", "!threads stackslots"},
    {"!allclasses", "!classforname *"},
    {"!dumpallclassloaders", "!classloaderssummary"},
    {"!constantpool,!cpdescription,!dumpromclasslinear,!queryromclass", "!dumpromclass"},
    {"!vmconstantpool,!dumpramclasslinear,!dumpallromclasslinear,!dumpallramclasslinear,!romclasssummary,"
     "!ramclasssummary,!analyseromclassutf8,!itablesize,!j9extendedmethodflaginfo",
     nullptr},
    {"!findallmodules,!findmodulebyname,!findmodules,!dumpmodule,!dumpmoduleexports,!dumpmodulereads,!findallreads,"
     "!dumpallclassesinmodule,!dumppackage,!dumpmoduledirectedexports",
     nullptr},
    {"!shrc", nullptr},
    {"!isobjectalive,!rootpathfind,!strongrootpathfind,!rootpathfindall,!strongrootpathfindall,!weakrootpathfind,"
     "!weakrootpathfindall,!anyrootpathfind,!anyrootpathfindall,!rootpathverbose,!rootpathnoverbose",
     "'j9triage heap path'"},
    {"!objectsizeinfo", "info class"},
    {"!hashcode,!flatobject,!markmap,!dumpstringtable,!searchstringtable,!ac,!acforobject,!dumpsegregatedstats,"
     "!dumpalloffheapentries",
     nullptr},
    {"!dumpallsegments,!dumpsegmentsinlist,!findoverlappingsegments", nullptr},
    {"!findheader,!findallcallsites,!findcallsite,!printallcallsites,!findfreedcallsites,!findfreedcallsite,"
     "!printfreedcallsites",
     "!nativememinfo"},
    {0},
};
