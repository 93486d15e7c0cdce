#include "model/redaction.h"
#include "support/suite.h"

START_TEST(option_values_are_masked_unless_harmless)
{
    static const char *const options[][2] = {
        {"-Xgcpolicy:balanced", "-Xgcpolicy:balanced"},
        {"-XX:MaxRAMPercentage=75", "-XX:MaxRAMPercentage=75"},
        {"-Dpassword=a=b", "-Dpassword=***"},
        {"-javaagent:/apm.jar=key=1", "-javaagent:/apm.jar=***"},
        {"-agentlib:jdwp", "-agentlib:jdwp"},
        {"-Xrunprof:token", "-Xrunprof:***"},
        {"-XX:OnOutOfMemoryError=curl -u a:b", "-XX:OnOutOfMemoryError=***"},
        {"-Xdump:tool:exec=curl -u a:b", "-Xdump:***"},
        {"--password=x", "--password=***"},
        {"argument", "***"},
        {"-Xmx64m", "-Xmx64m"},
        {"-Xminf0.3", "-Xminf0.3"},
        {"-XX:+EnsureHashed:java/lang/Class", "-XX:+EnsureHashed:java/lang/Class"},
        {"-XX:HeapDumpPath=/dumps", "-XX:HeapDumpPath=/dumps"},
        {"-XX:Vendor=word", "-XX:Vendor=***"},
        {"-XX:JITServerSSLKey=1234", "-XX:JITServerSSLKey=***"},
        {"-verbose:gc", "-verbose:gc"},
        {"-Xjit:{demo/A.b*}(count=0),rtResolve", "-Xjit:{demo/A.b*}(count=0),rtResolve"},
        {"-Xoptionsfile=C:\\Program Files (x86)\\options", "-Xoptionsfile=C:\\Program Files (x86)\\options"},
        {"-Xoptionsfile=/a/options -Dpw=a/b", "-Xoptionsfile=/a/options ***"},
        {"-Xmx64m -Dpw=x", "-Xmx64m ***"},
        {"-Xscmx50m\t-Dpw=x", "-Xscmx50m***"},
        {"-XX:+UseG1GC -Dpw=x", "-XX:+UseG1GC ***"},
        {"-Xgcpolicy:gencon -Dpw=x", "-Xgcpolicy:gencon ***"},
        {"-Xhealthcenter:user=x", "-Xhealthcenter:***"},
        {"-Xdump:java+tool:label=curl x", "-Xdump:***"},
        {"-Xdump:java:events=throw,msg_filter=*x*", "-Xdump:java:events=throw,msg_filter=***"},
        {"-Xdump:heap:none", "-Xdump:heap:none"},
        {"-Xbootclasspath/a:https://u:pw@h/x.jar", "-Xbootclasspath/a:https://***@h/x.jar"},
        {"-javaagent:https://u:pw@h/x.jar", "-javaagent:https://***@h/x.jar"},
        {"-javaagent:https://u:p=w@h/x.jar", "-javaagent:https://u:***"},
        {"-Djdbc:mysql://u:pw@h/db?x=1", "-Djdbc:***"},
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        ck_assert_str_eq(mask_option(&arena, options[i][0]), options[i][1]);
}
END_TEST

SUITE("redaction", option_values_are_masked_unless_harmless)
