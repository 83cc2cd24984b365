// A SoapySDR driver that plays FOLDER/<centre in Hz>.cs8 in a loop, at a few times real speed.
//
// Like a radio, it still gives the old centre's samples for a while after a retuning. It logs its
// settings to FOLDER/calls, and is gone while FOLDER/unplugged exists. Its other arguments:
//   lose_at, lose: an overflow before sample lose_at, which loses this many samples
//   stamps: it gives time stamps, which step by step_s seconds at the overflow
//   native: the format that it claims, CS8 unless told

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <fstream>
#include <iterator>
#include <unistd.h>

using std::string;
using SoapySDR::Kwargs;
using SoapySDR::Stream;

const size_t BACKLOG = 30000, SETTLING = 20000, MOST_READ = 8191;

class TestRadio : public SoapySDR::Device {
    Kwargs args;
    string folder, format, tuned, stale;
    double rate = 0;
    size_t position = 0, stale_samples = 0;
    bool overflowed = false;

    double number(const string &key) { return args.count(key) ? std::stod(args[key]) : 0; }
    bool unplugged() const { return !access((folder + "/unplugged").c_str(), F_OK); }
    void log(const string &line) { std::ofstream(folder + "/calls", std::ios::app) << line << "\n"; }
    void log(const string &name, double value) { log(name + " " + std::to_string((long long)value)); }

public:
    explicit TestRadio(const Kwargs &given) : args(given), folder(given.at("folder")) {
        if (unplugged()) throw std::runtime_error("no radio is plugged in");
    }
    ~TestRadio() override { log("unmake"); }

    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    std::vector<string> listAntennas(int, size_t) const override { return {"RX1", "RX2"}; }
    std::vector<string> listGains(int, size_t) const override { return {"LNA", "VGA"}; }
    void setAntenna(int, size_t, const string &name) override { log("antenna " + name); }
    void setGain(int, size_t, double db) override { log("gain", db); }
    void setGain(int, size_t, const string &name, double db) override { log(name, db); }
    void setBandwidth(int, size_t, double hz) override { log("bandwidth", hz); }
    void setSampleRate(int, size_t, double hz) override { rate = std::min(hz, 2e6); }
    double getSampleRate(int, size_t) const override { return rate; }
    SoapySDR::RangeList getFrequencyRange(int, size_t) const override { return {{1e6, 3e9}}; }

    void setFrequency(int, size_t, double hz, const Kwargs &) override {
        stale = tuned;
        stale_samples = stale.empty() ? 0 : BACKLOG + SETTLING;
        std::ifstream file(folder + "/" + std::to_string((long long)hz) + ".cs8", std::ios::binary);
        tuned.assign(std::istreambuf_iterator<char>(file), {});
        log("frequency", hz);
    }

    string getNativeStreamFormat(int, size_t, double &full_scale) const override {
        full_scale = 2048;
        if (args.count("native")) return args.at("native");
        full_scale = 128;
        return "CS8";
    }

    Stream *setupStream(int, const string &name, const std::vector<size_t> &, const Kwargs &) override {
        log("setup " + (format = name));
        return reinterpret_cast<Stream *>(this);
    }
    int activateStream(Stream *, int, long long, size_t) override { return log("activate"), 0; }
    int deactivateStream(Stream *, int, long long) override { return log("deactivate"), 0; }
    void closeStream(Stream *) override { log("close"); }

    int readStream(Stream *, void *const *buffers, size_t wanted, int &flags, long long &time_ns,
                   long timeout_us) override {
        if (unplugged()) return SOAPY_SDR_STREAM_ERROR;
        if (!timeout_us && stale_samples <= SETTLING) return SOAPY_SDR_TIMEOUT;
        size_t count = std::min(wanted, MOST_READ);
        if (const size_t lose_at = number("lose_at"); lose_at && !overflowed) {
            if ((overflowed = position == lose_at)) {
                position += number("lose");
                return SOAPY_SDR_OVERFLOW;
            }
            count = std::min(count, lose_at - position);
        }
        if (stale_samples) count = std::min(count, stale_samples);
        const string &air = stale_samples ? stale : tuned;
        stale_samples -= std::min(count, stale_samples);
        for (size_t index = 0; index < 2 * count; index++) {
            const signed char value = air[(2 * position + index) % air.size()];
            if (format == "CS8") static_cast<signed char *>(buffers[0])[index] = value;
            else if (format == "CS16") static_cast<short *>(buffers[0])[index] = 16 * value;
            else static_cast<float *>(buffers[0])[index] = value / 128.0f;
        }
        flags = args.count("stamps") ? SOAPY_SDR_HAS_TIME : 0;
        time_ns = 1e9 * (position / rate + overflowed * number("step_s"));
        position += count;
        usleep(count / rate * 1e6 / 4);
        return count;
    }
};

static SoapySDR::KwargsList find(const Kwargs &args) { return {args}; }
static SoapySDR::Device *make(const Kwargs &args) { return new TestRadio(args); }
static SoapySDR::Registry registered("testradio", &find, &make, SOAPY_SDR_ABI_VERSION);
