/* Tells the frames that only forward a call from those whose code can be responsible for a failure. */
#pragma once

#include <j9triage/incident.h>

/* `name` is a class name such as "java/lang/String", which may be followed by a method, or nullptr. */
bool is_jdk_class(const char *name);

/* Reflection, method handles, proxies, the foreign function API, JNA and JNR. `name` is as for is_jdk_class. */
bool is_forwarding_class(const char *name);

/* The innermost frame that is neither the JDK's nor forwarding, or nullptr. */
const struct j9t_java_frame *find_application_frame(const j9t_java_stack *stack);

/* Whether the innermost frame calls a native function that the application chose, through JNA, JNR or a downcall. */
bool is_in_foreign_call(const j9t_java_stack *stack);

/* The same from a native stack, for a console log, which has no Java stack. */
bool has_foreign_call_dispatcher(const j9t_native_stack *stack);

/* The system's libraries, libffi (also the copy inside the JVM), and the dispatchers of JNA and JNR. */
bool is_forwarding_native_frame(const struct j9t_native_frame *frame);
