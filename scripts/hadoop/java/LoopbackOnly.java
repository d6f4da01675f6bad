import java.io.ByteArrayInputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import javassist.ClassPool;
import javassist.CtClass;

/**
 * A Java agent that binds every socket to loopback. No setting can: the shuffle server and the
 * application master have the wildcard address in their code.
 */
public final class LoopbackOnly implements ClassFileTransformer {
  private static final String BIND =
      "(Ljava/net/ProtocolFamily;Ljava/io/FileDescriptor;Ljava/net/InetAddress;I)V";

  private volatile boolean patched;

  public static void premain(String arguments, Instrumentation jvm) throws Exception {
    Class<?> net = Class.forName("sun.nio.ch.Net");
    LoopbackOnly agent = new LoopbackOnly();
    jvm.addTransformer(agent, true);
    jvm.retransformClasses(net);
    jvm.removeTransformer(agent);
    if (!agent.patched) {
      throw new IllegalStateException("cannot keep this JVM's sockets on loopback: use Java 17");
    }
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] code) {
    if (!"sun/nio/ch/Net".equals(name)) {
      return null;
    }
    try {
      CtClass net = ClassPool.getDefault().makeClass(new ByteArrayInputStream(code));
      net.getMethod("bind", BIND).insertBefore("$3 = java.net.InetAddress.getLoopbackAddress();");
      byte[] changed = net.toBytecode();
      patched = true;
      return changed;
    } catch (Exception e) {
      e.printStackTrace();
      return null;
    }
  }
}
