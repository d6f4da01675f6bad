import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.CodeElement;
import java.lang.classfile.CodeTransform;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;

/**
 * A Java agent that binds every socket to loopback. No setting can: the shuffle server and the
 * application master have the wildcard address in their code.
 */
public final class LoopbackOnly implements ClassFileTransformer {
  private static final String BIND =
      "(Ljava/net/ProtocolFamily;Ljava/io/FileDescriptor;Ljava/net/InetAddress;I)V";
  private static final ClassDesc ADDRESS = ClassDesc.of("java.net.InetAddress");

  private volatile boolean patched;

  public static void premain(String arguments, Instrumentation jvm) throws Exception {
    Class<?> net = Class.forName("sun.nio.ch.Net");
    LoopbackOnly agent = new LoopbackOnly();
    jvm.addTransformer(agent, true);
    jvm.retransformClasses(net);
    jvm.removeTransformer(agent);
    if (!agent.patched) {
      throw new IllegalStateException("cannot keep this JVM's sockets on loopback: use Java 25");
    }
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] code) {
    if (!"sun/nio/ch/Net".equals(name)) {
      return null;
    }
    ClassFile files = ClassFile.of();
    ReplaceAddress replace = new ReplaceAddress();
    byte[] changed =
        files.transformClass(
            files.parse(code),
            ClassTransform.transformingMethodBodies(
                method ->
                    method.methodName().equalsString("bind")
                        && method.methodType().equalsString(BIND),
                replace));
    patched = replace.applied;
    return changed;
  }

  /** Overwrites a static method's third argument before its body runs. */
  private static final class ReplaceAddress implements CodeTransform {
    boolean applied;

    @Override
    public void atStart(CodeBuilder body) {
      body.invokestatic(ADDRESS, "getLoopbackAddress", MethodTypeDesc.of(ADDRESS)).astore(2);
      applied = true;
    }

    @Override
    public void accept(CodeBuilder body, CodeElement element) {
      body.with(element);
    }
  }
}
