/** The whole of Onward: the API, both back ends, every format, and images. */
module dev.onward {
    requires transitive dev.onward.core;
    requires transitive dev.onward.formats;
    requires transitive dev.onward.vision;
    requires dev.onward.cpu;
    requires dev.onward.cuda;
}
