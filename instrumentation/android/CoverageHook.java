package pixelfuzz;

import android.content.BroadcastReceiver;
import android.content.Context;
import android.content.Intent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Base64;
import java.util.zip.DeflaterOutputStream;

/** Answers a broadcast with the probes that JaCoCo has seen hit since the last one. */
public final class CoverageHook extends BroadcastReceiver {
  @Override
  public void onReceive(Context context, Intent intent) {
    try {
      // By reflection, so that a build without JaCoCo compiles too.
      Object agent = Class.forName("org.jacoco.agent.rt.RT").getMethod("getAgent").invoke(null);
      Object data =
          agent.getClass().getMethod("getExecutionData", boolean.class).invoke(agent, true);
      ByteArrayOutputStream packed = new ByteArrayOutputStream();
      try (OutputStream deflater = new DeflaterOutputStream(packed)) {
        deflater.write((byte[]) data);
      }
      setResultData(Base64.getEncoder().encodeToString(packed.toByteArray()));
    } catch (ReflectiveOperationException | IOException withoutJacoco) {
      setResultData(null);
    }
  }
}
