package dev.onward.cpu;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;

import java.lang.classfile.ClassBuilder;
import java.lang.classfile.ClassFile;
import java.lang.constant.ClassDesc;
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;

/** Defines classes that implement one interface, and that are unloaded once their instance is unreachable. */
final class HiddenClass {
    private HiddenClass() {}

    static ClassDesc named(String name) {
        return ClassDesc.of(HiddenClass.class.getPackageName(), name);
    }

    static <T> T instantiate(ClassDesc name, Class<T> type, Consumer<ClassBuilder> methods) {
        byte[] bytes = ClassFile.of().build(name, builder -> {
            builder.withFlags(ClassFile.ACC_FINAL | ClassFile.ACC_SUPER)
                    .withInterfaceSymbols(Code.describe(type))
                    .withMethodBody(
                            INIT_NAME,
                            MTD_void,
                            0,
                            out -> out.aload(0)
                                    .invokespecial(CD_Object, INIT_NAME, MTD_void)
                                    .return_());
            methods.accept(builder);
        });
        try {
            Class<?> defined =
                    MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
            return type.cast(defined.getDeclaredConstructor().newInstance());
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("cannot define " + name.displayName(), e);
        }
    }
}
