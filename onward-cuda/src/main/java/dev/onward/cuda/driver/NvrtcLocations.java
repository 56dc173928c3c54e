package dev.onward.cuda.driver;

import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Where the CUDA toolkit, pip and conda put NVRTC. */
public final class NvrtcLocations {
    static final String VARIABLE = "ONWARD_NVRTC";

    private NvrtcLocations() {}

    /** Names and paths to try for one major release, best first. A library that the user names is the only one. */
    static List<String> candidates(int major) {
        List<String> names = List.of("libnvrtc.so." + major, "nvrtc64_" + major + "0_0.dll");
        String chosen = System.getenv(VARIABLE);
        if (chosen != null && !Files.isDirectory(Path.of(chosen))) {
            return List.of(chosen);
        }
        List<String> found = new ArrayList<>(chosen == null ? names : List.of());
        for (Path folder : chosen == null ? folders() : List.of(Path.of(chosen))) {
            names.stream().map(folder::resolve).filter(Files::exists).forEach(file -> found.add(file.toString()));
        }
        return found;
    }

    /** The folders that may hold any of the toolkit's libraries. */
    public static List<Path> folders() {
        List<Path> prefixes = new ArrayList<>();
        for (String variable : List.of("CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX")) {
            Stream.ofNullable(System.getenv(variable)).map(Path::of).forEach(prefixes::add);
        }
        prefixes.addAll(matching(Path.of("/usr/local"), "cuda*"));
        prefixes.addAll(List.of(Path.of("/opt/cuda"), Path.of(System.getProperty("user.home"), ".local")));
        Stream.of(System.getenv().getOrDefault("PATH", "").split(File.pathSeparator))
                .map(Path::of)
                .filter(Path::isAbsolute)
                .forEach(folder -> prefixes.add(folder.resolve("..").normalize()));
        List<Path> folders = new ArrayList<>();
        for (Path prefix : prefixes) {
            Stream.of("lib64", "lib", "bin", "bin/x64").map(prefix::resolve).forEach(folders::add);
            for (Path python : matching(prefix.resolve("lib"), "python3*")) {
                for (Path packages : matching(python, "{site,dist}-packages")) {
                    matching(packages.resolve("nvidia"), "cu*").forEach(wheel -> folders.add(wheel.resolve("lib")));
                }
            }
        }
        return folders;
    }

    /** The entries of a folder that match a glob, the highest version first. */
    static List<Path> matching(Path folder, String glob) {
        List<Path> entries = new ArrayList<>();
        try (DirectoryStream<Path> listing = Files.newDirectoryStream(folder, glob)) {
            listing.forEach(entries::add);
        } catch (IOException _) {
            return List.of();
        }
        entries.sort(Comparator.reverseOrder());
        return entries;
    }
}
