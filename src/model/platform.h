/* Maps the JVM's names for CPUs and operating systems to the names in reports. */
#pragma once

/* Both return nullptr for an unknown name. `jvm_text` may continue after the name, as in "Linux 6.1.0" or
 * "amd64-64-Bit". */
const char *get_arch_name(const char *jvm_text);
const char *get_os_name(const char *jvm_text);
