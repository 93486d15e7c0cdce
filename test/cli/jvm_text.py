"""Console logs and javacores in the JVM's own formats. Their default pid and times are those of the synthetic cores."""
PID = 4099
START = "2020/09/13 at 12:26:40:000"
MOMENT = "12:27:40"


def dump_name(kind, pid=PID, moment=MOMENT, number=1):
    suffix = {"core": "dmp", "javacore": "txt"}[kind]
    return f"{kind}.20200913.{moment.replace(':', '')}.{pid}.{number:04}.{suffix}"


def dump_event(event, pid=PID, moment=MOMENT, number=1, detail="", between=""):
    core = "/srv/run/" + dump_name("core", pid, moment, number)
    return (f'JVMDUMP039I Processing dump event "{event}", detail "{detail}" at 2020/09/13 {moment} - please wait.\n'
            f"JVMDUMP032I JVM requested System dump using '{core}' in response to an event\n{between}"
            f"JVMDUMP010I System dump written to {core}\n"
            f'JVMDUMP013I Processed dump event "{event}", detail "{detail}".\n')


def signal_block(pc=0x7F0000001234, handler=0x7F0000500000, fault=0x10):
    return f"""Unhandled exception
Type=Segmentation error vmState=0x00040000
J9Generic_Signal_Number=00000018 Signal_Number=0000000b Error_Value=00000000 Signal_Code=00000001
Handler1={handler:016X} Handler2=00007F0000600000 InaccessibleAddress={fault:016X}
RDI=0000000000000001 RSI=0000000000000002 RAX=0000000000000003 RBX=0000000000000004
RIP={pc:016X} GS=0000 FS=0000 RSP=00007F0000900000
EFlags=0000000000010246 CS=0033 RBP=0000000000000000 ERR=0000000000000006
TRAPNO=000000000000000E OLDMASK=0000000000000000 CR2={fault:016X}
xmm0=0000000000000000 (f: 0.000000, d: 0.000000e+00)
Module=/srv/my shop/libcodec.so
Module_base_address=00007F0000000000
Target=2_90_20200715_697 (Linux 5.4.0)
CPU=amd64 (2 logical CPUs) (0x100000000 RAM)
----------- Stack Backtrace -----------
_ZN5Codec6decodeEv+0x14 (0x{pc:016X} [libcodec.so+0x1234])
 (0x00007F0000002000 [libcodec.so+0x2000])
ffi_call_unix64+0x52 (0x00007F0000700000 [libj9vm29.so+0x1d0000])
---------------------------------------
"""


def crash(pid=PID, moment=MOMENT, **block):
    return signal_block(**block) + dump_event("gpf", pid, moment)


def assertion(thread=0x1000, place="vm/VMAccess.cpp:133", condition="(!(vmThread->inNative))", moment=MOMENT):
    return f"{moment}.100 {thread:#x}    j9vm.225    *   ** ASSERTION FAILED ** at /build/openj9/{place}: {condition}\n"


JIT_ASSERTION = """Assertion failed at /build/omr/compiler/il/OMRNode.cpp:321: child != NULL
VMState: 0x000501ff
\tnode has no child
compiling demo/Shop.tax(I)I at level: warm
"""

CRASH_SECTION = """1XHEXCPCODE    Signal_Number: 0000000B
1XHEXCPCODE    Signal_Code: 00000001
1XHEXCPCODE    InaccessibleAddress: 0000000000000010
1XHEXCPMODULE  Module: /srv/my shop/libcodec.so
1XHEXCPMODULE  Module_base_address: 00007F0000000000
2XHREGISTER      RDI: 0000000000000001
2XHREGISTER      RIP: 00007F0000001234
1XHFLAGS       VM flags:0000000000040000
"""

DEADLOCK = """1LKDEADLOCK    Deadlock detected !!!
2LKDEADLOCKTHR  Thread "a "b"" (0x0000000000003000)
3LKDEADLOCKWTR    is waiting for:
4LKDEADLOCKOBJ      demo/Lock@0x00000000FFF00010
2LKDEADLOCKTHR  Thread "c" (0x0000000000002000)
4LKDEADLOCKMON      sys_mon_t:0x00007F0000000100 infl_mon_t: 0x00007F0000000180:
4LKDEADLOCKOBJ      java/lang/Object@0x00000000FFF00020
2LKDEADLOCKTHR  Thread "a "b"" (0x0000000000003000)
"""


def javacore(event="gpf", pid=PID, start=START, moment=MOMENT, locks="", thread=0x1000):
    return f"""0SECTION       TITLE subcomponent dump routine
1TISIGINFO     Dump Event "{event}" (00002000) received
1TIDATETIME    Date: 2020/09/13 at {moment}:500
1TIFILENAME    Javacore filename:    /srv/run/{dump_name("javacore", pid, moment, 2)}
2XHOSLEVEL     OS Level         : Linux 5.4.0
3XHCPUARCH       Architecture   : amd64
{CRASH_SECTION if event == "gpf" else ""}1CIJAVAVERSION JRE 1.8.0 Linux amd64-64 (build 1.8.0_262-b10)
1CIJ9VMTAG     openj9-0.21.0
1CIOMRVERSION  1234567_CMPRSS
1CISTARTTIME   JVM start time: {start}
1CIPROCESSID   Process ID: {pid} ({pid:#x})
1CICMDLINE     java -Dtoken=SECRET Main
2CIUSERARG               -Xmx64m
2CIUSERARG               -Xgcpolicy:balanced
2CIUSERARG               -Dtoken=SECRET
2CIUSERARG               -agentpath:/srv/libprobe.so=key=SECRET
2CIENVVAR      NOTE=JVMSHRC442E SECRET
{locks}1XMCURTHDINFO  Current thread
3XMTHREADINFO      "worker" J9VMThread:{thread:#018x}, omrthread_t:0x00007F0000000008, state:R, prio=5
3XMTHREADINFO1            (native thread ID:0x1005, native priority:0x5, native policy:UNKNOWN)
4XESTACKTRACE                at demo/Codec.decode(Native Method)
4XESTACKTRACE                at demo/Shop.tax(Shop.java:66(Compiled Code))
4XESTACKTRACE                at demo/Shop$$Lambda/0x0000000000000001.run(Bytecode PC:0)
4XENATIVESTACK               omrsig_protect+0x205 (0x00007F0000610000 [libj9prt29.so+0x10000])
4XENATIVESTACK               triggerDumpAgents+0x2ff (0x00007F0000620000 [libj9dmp29.so+0x1f000])
4XENATIVESTACK               vmSignalHandler+0x173 (0x00007F0000710000 [libj9vm29.so+0x3f000])
4XENATIVESTACK                (0x00007F0000800000 [libc.so.6+0x3c050])
4XENATIVESTACK               _ZN5Codec6decodeEv+0x14 (0x00007F0000001234 [libcodec.so+0x1234])
4XENATIVESTACK               Java_demo_Codec_decode+0x10 (0x00007F0000002000 [libcodec.so+0x2000])
1XMTHDINFO     Thread Details
3CLTEXTLIB   \t\t\t/srv/my shop/codec
0SECTION       Javadump End section
"""
