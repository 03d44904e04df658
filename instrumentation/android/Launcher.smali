# Starts the server of uiautomator2's u2.jar so that only its parent can use it.
#
# The jar's own main class listens on every interface, asks for no password, runs shell commands for
# whoever connects, and never ends by itself. This one sets up the same objects, but:
#  - it listens on the loopback address, at a free port, which it prints as `port N`;
#  - it drops each connection that does not begin with the key, the first 32 bytes of its standard input;
#  - it ends when its standard input does.
# Its argument is a folder for temporary files.
#
# It is written in smali because Debian has no compiler from Java to dex. To make launcher.dex, run:
#     smali assemble --api 26 --output launcher.dex Launcher.smali
.class public final Lpixelfuzz/Launcher;
.super Ljava/net/ServerSocket;
.implements Lfi/iki/elonen/NanoHTTPD$ServerSocketFactory;
.implements Ljava/lang/Runnable;

.field private final key:[B

.method private constructor <init>([B)V
    .locals 0
    invoke-direct {p0}, Ljava/net/ServerSocket;-><init>()V
    iput-object p1, p0, Lpixelfuzz/Launcher;->key:[B
    return-void
.end method

# Any failure is printed and ends the process, so that Android does not report a crash.
.method public static main([Ljava/lang/String;)V
    .locals 2
    :begin
    const-string v0, "java.io.tmpdir"
    const/4 v1, 0
    aget-object v1, p0, v1
    invoke-static {v0, v1}, Ljava/lang/System;->setProperty(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/String;

    sget-object v1, Ljava/lang/System;->in:Ljava/io/InputStream;
    invoke-static {v1}, Lpixelfuzz/Launcher;->readKey(Ljava/io/InputStream;)[B
    move-result-object v1
    new-instance v0, Lpixelfuzz/Launcher;
    invoke-direct {v0, v1}, Lpixelfuzz/Launcher;-><init>([B)V

    new-instance v1, Ljava/lang/Thread;
    invoke-direct {v1, v0}, Ljava/lang/Thread;-><init>(Ljava/lang/Runnable;)V
    invoke-virtual {v1}, Ljava/lang/Thread;->start()V
    invoke-direct {v0}, Lpixelfuzz/Launcher;->serve()V
    invoke-virtual {v1}, Ljava/lang/Thread;->join()V
    :end
    .catch Ljava/lang/Throwable; {:begin .. :end} :failed
    return-void

    :failed
    move-exception v0
    invoke-virtual {v0}, Ljava/lang/Throwable;->printStackTrace()V
    invoke-static {}, Lpixelfuzz/Launcher;->halt()V
    return-void
.end method

.method private static halt()V
    .locals 2
    invoke-static {}, Ljava/lang/Runtime;->getRuntime()Ljava/lang/Runtime;
    move-result-object v0
    const/4 v1, 0
    invoke-virtual {v0, v1}, Ljava/lang/Runtime;->halt(I)V
    return-void
.end method

.method private static readKey(Ljava/io/InputStream;)[B
    .locals 2
    const/16 v0, 32
    new-array v0, v0, [B
    new-instance v1, Ljava/io/DataInputStream;
    invoke-direct {v1, p0}, Ljava/io/DataInputStream;-><init>(Ljava/io/InputStream;)V
    invoke-virtual {v1, v0}, Ljava/io/DataInputStream;->readFully([B)V
    return-object v0
.end method

.method private serve()V
    .locals 4
    # The service needs a main looper and a context.
    const/4 v0, 1
    invoke-static {v0, v0}, Lcom/genymobile/scrcpy/Workarounds;->apply(ZZ)V
    invoke-static {}, Luiautomator/InstrumentShellWrapper;->getInstance()Luiautomator/InstrumentShellWrapper;
    move-result-object v0
    invoke-virtual {v0}, Luiautomator/InstrumentShellWrapper;->getContext()Landroid/content/Context;

    new-instance v1, Lcom/fasterxml/jackson/databind/ObjectMapper;
    invoke-direct {v1}, Lcom/fasterxml/jackson/databind/ObjectMapper;-><init>()V
    new-instance v2, Lcom/wetest/uia2/stub/AutomatorServiceImpl;
    invoke-direct {v2}, Lcom/wetest/uia2/stub/AutomatorServiceImpl;-><init>()V
    const-class v3, Lcom/wetest/uia2/stub/AutomatorService;
    new-instance v0, Lcom/googlecode/jsonrpc4j/JsonRpcServer;
    invoke-direct {v0, v1, v2, v3}, Lcom/googlecode/jsonrpc4j/JsonRpcServer;-><init>(Lcom/fasterxml/jackson/databind/ObjectMapper;Ljava/lang/Object;Ljava/lang/Class;)V

    # Zero is any port for the constructor, and no limit on an idle connection for `start`.
    const/4 v3, 0
    new-instance v1, Lcom/wetest/uia2/stub/AutomatorHttpServer;
    invoke-direct {v1, v3}, Lcom/wetest/uia2/stub/AutomatorHttpServer;-><init>(I)V
    const-string v2, "/jsonrpc/0"
    invoke-virtual {v1, v2, v0}, Lcom/wetest/uia2/stub/AutomatorHttpServer;->route(Ljava/lang/String;Lcom/googlecode/jsonrpc4j/JsonRpcServer;)V
    invoke-virtual {v1, p0}, Lfi/iki/elonen/NanoHTTPD;->setServerSocketFactory(Lfi/iki/elonen/NanoHTTPD$ServerSocketFactory;)V
    invoke-virtual {v1, v3}, Lfi/iki/elonen/NanoHTTPD;->start(I)V

    invoke-virtual {p0}, Ljava/net/ServerSocket;->getLocalPort()I
    move-result v0
    invoke-static {v0}, Ljava/lang/String;->valueOf(I)Ljava/lang/String;
    move-result-object v0
    const-string v1, "\nport "
    invoke-virtual {v1, v0}, Ljava/lang/String;->concat(Ljava/lang/String;)Ljava/lang/String;
    move-result-object v0
    sget-object v1, Ljava/lang/System;->out:Ljava/io/PrintStream;
    invoke-virtual {v1, v0}, Ljava/io/PrintStream;->println(Ljava/lang/String;)V
    invoke-virtual {v1}, Ljava/io/PrintStream;->flush()V
    return-void
.end method

# The thread that waits for the end of standard input.
.method public run()V
    .locals 1
    :begin
    sget-object v0, Ljava/lang/System;->in:Ljava/io/InputStream;
    invoke-virtual {v0}, Ljava/io/InputStream;->read()I
    move-result v0
    :end
    .catch Ljava/io/IOException; {:begin .. :end} :done
    if-gez v0, :begin
    :done
    invoke-static {}, Lpixelfuzz/Launcher;->halt()V
    return-void
.end method

.method public create()Ljava/net/ServerSocket;
    .locals 0
    return-object p0
.end method

# The address that is asked for is that of every interface.
.method public bind(Ljava/net/SocketAddress;)V
    .locals 3
    const-string v1, "127.0.0.1"
    const/4 v2, 0
    new-instance v0, Ljava/net/InetSocketAddress;
    invoke-direct {v0, v1, v2}, Ljava/net/InetSocketAddress;-><init>(Ljava/lang/String;I)V
    invoke-super {p0, v0}, Ljava/net/ServerSocket;->bind(Ljava/net/SocketAddress;)V
    return-void
.end method

# Every application on the device can reach the loopback address, but none has the key.
.method public accept()Ljava/net/Socket;
    .locals 3
    :next
    invoke-super {p0}, Ljava/net/ServerSocket;->accept()Ljava/net/Socket;
    move-result-object v0
    :begin
    const/16 v1, 5000
    invoke-virtual {v0, v1}, Ljava/net/Socket;->setSoTimeout(I)V
    invoke-virtual {v0}, Ljava/net/Socket;->getInputStream()Ljava/io/InputStream;
    move-result-object v1
    invoke-static {v1}, Lpixelfuzz/Launcher;->readKey(Ljava/io/InputStream;)[B
    move-result-object v1
    iget-object v2, p0, Lpixelfuzz/Launcher;->key:[B
    invoke-static {v1, v2}, Ljava/security/MessageDigest;->isEqual([B[B)Z
    move-result v1
    if-eqz v1, :refused
    const/4 v2, 0
    invoke-virtual {v0, v2}, Ljava/net/Socket;->setSoTimeout(I)V
    # The head and the body of an answer are written apart, and the body would wait for an acknowledgement.
    invoke-virtual {v0, v1}, Ljava/net/Socket;->setTcpNoDelay(Z)V
    :end
    .catch Ljava/io/IOException; {:begin .. :end} :refused
    return-object v0

    :refused
    invoke-virtual {v0}, Ljava/net/Socket;->close()V
    goto :next
.end method
