/* Names the VM's JNI and JVMTI functions, which it does not export, by their indexes in the function tables. */
#pragma once

#include "dump/dump.h"
#include "native/native.h"

symbol_list read_jni_symbols(struct dump *dump);
