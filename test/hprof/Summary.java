import java.io.File;
import java.io.IOException;
import org.graalvm.visualvm.lib.jfluid.heap.FieldValue;
import org.graalvm.visualvm.lib.jfluid.heap.GCRoot;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;
import org.graalvm.visualvm.lib.jfluid.heap.JavaFrameGCRoot;
import org.graalvm.visualvm.lib.jfluid.heap.ObjectArrayInstance;
import org.graalvm.visualvm.lib.jfluid.heap.PrimitiveArrayInstance;
import org.graalvm.visualvm.lib.jfluid.heap.ThreadObjectGCRoot;

/** Prints what VisualVM's library reads in a dump. Usage: Summary FILE CLASS STATIC [FIELD|INDEX]... */
public final class Summary {
    static void print(Object... cells) {
        StringBuilder line = new StringBuilder();
        for (Object cell : cells) line.append(cell).append('\t');
        System.out.println(line.toString().strip());
    }

    static void printRoots(Heap heap) {
        for (GCRoot root : heap.getGCRoots()) {
            if (root.getInstance() == null) throw new AssertionError("a root without an object: " + root.getKind());
            if (root instanceof ThreadObjectGCRoot) {
                for (StackTraceElement frame : ((ThreadObjectGCRoot) root).getStackTrace()) {
                    print("frame", frame.getClassName(), frame.getMethodName(), frame.getLineNumber());
                }
            }
            if (root instanceof JavaFrameGCRoot && ((JavaFrameGCRoot) root).getThreadGCRoot() == null) {
                throw new AssertionError("a stack root without a thread");
            }
        }
    }

    static void printValues(Instance object) {
        if (object instanceof PrimitiveArrayInstance) {
            print("elements", String.join(",", ((PrimitiveArrayInstance) object).getValues()));
        }
        for (FieldValue field : object.getFieldValues()) print("field", field.getField().getName(), field.getValue());
    }

    public static void main(String[] arguments) throws IOException {
        Heap heap = HeapFactory.createHeap(new File(arguments[0]));
        for (JavaClass type : heap.getAllClasses()) print("class", type.getName(), type.getInstancesCount());
        printRoots(heap);
        Instance object = (Instance) heap.getJavaClassByName(arguments[1]).getValueOfStaticField(arguments[2]);
        for (int i = 3; i < arguments.length; i++) {
            object = object instanceof ObjectArrayInstance
                    ? ((ObjectArrayInstance) object).getValues().get(Integer.parseInt(arguments[i]))
                    : (Instance) object.getValueOfField(arguments[i]);
            printValues(object);
        }
        print("rooted", object.getNearestGCRootPointer() != null);
        print("retained", object.getRetainedSize());
    }
}
