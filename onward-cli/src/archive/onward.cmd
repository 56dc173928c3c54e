@echo off
rem Starts the onward command with the Java of JAVA_HOME or PATH, 25 or later. ONWARD_OPTS holds flags for Java.
setlocal
set "LIBEXEC=%~dp0..\libexec"
set "JAVA=java"
if defined JAVA_HOME set "JAVA=%JAVA_HOME%\bin\java"
"%JAVA%" "@%LIBEXEC%\java.options" --add-modules jdk.incubator.vector %ONWARD_OPTS% -jar "%LIBEXEC%\onward-cli.jar" %*
exit /b %ERRORLEVEL%
