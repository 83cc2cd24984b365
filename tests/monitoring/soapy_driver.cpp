// SoapySDR drivers that play FOLDER/<centre in Hz>.cs8, or else FOLDER/air.cs8, in a loop.
//
// Each logs its settings to FOLDER/calls, and is gone while FOLDER/unplugged exists. The folder is
// the argument `folder`, or TEST_RADIO_FOLDER.
//
// `testradio` is the plainest that a driver can be. It reads little back, runs at a few times real
// speed, and still gives the old centre's samples for a while after a retuning. Its arguments:
//   lose_at, lose: an overflow before sample lose_at, which loses this many samples
//   stamps: it gives time stamps, which step by step_s seconds at the overflow
//   native: the format that it claims, CS8 unless told
//
// The others bear the names of real drivers, keep time by the clock, and have those drivers' ways,
// as their sources show them. Their arguments:
//   delivers: the share of the samples that come, the rest being lost without a word
//   unity_db: the gain at which the file is played as it is; without it, gain changes nothing
//   stall_s: a retuning takes this long, and the read after it a tenth of it, as on a busy host

#include <SoapySDR/Device.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <sstream>
#include <unistd.h>

using std::string;
using SoapySDR::Kwargs;
using SoapySDR::Range;
using SoapySDR::RangeList;
using SoapySDR::Stream;

const size_t MOST_READ = 8191;

class FileRadio : public SoapySDR::Device {
protected:
    Kwargs args;
    string folder, format, tuned, stale;
    double rate = 0;
    size_t position = 0;

    double number(const string &key, double usual = 0) const {
        return args.count(key) ? std::stod(args.at(key)) : usual;
    }
    bool unplugged() const { return !access((folder + "/unplugged").c_str(), F_OK); }
    void log(const string &line) { std::ofstream(folder + "/calls", std::ios::app) << line << "\n"; }
    void log(const string &name, double value) { log(name + " " + std::to_string((long long)value)); }

    void tune(double hz) {
        stale = tuned;
        std::ifstream file(folder + "/" + std::to_string((long long)hz) + ".cs8", std::ios::binary);
        if (!file) file.open(folder + "/air.cs8", std::ios::binary);
        std::ostringstream content;
        content << file.rdbuf();
        tuned = content.str();
        log("frequency", hz);
    }

    void play(const string &air, void *buffer, size_t count, float scale = 1) {
        for (size_t index = 0, at = 2 * position % air.size(); index < 2 * count; index++) {
            signed char value = air[at];
            if (++at == air.size()) at = 0;
            if (scale != 1) value = std::clamp(std::lrintf(scale * value), -128L, 127L);
            if (format == "CS8") static_cast<signed char *>(buffer)[index] = value;
            else if (format == "CS16") static_cast<short *>(buffer)[index] = 16 * value;
            else static_cast<float *>(buffer)[index] = value / 128.0f;
        }
    }

public:
    explicit FileRadio(const Kwargs &given) : args(given), folder(given.at("folder")) {
        if (unplugged()) throw std::runtime_error("no radio is plugged in");
    }
    ~FileRadio() override { log("unmake"); }

    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    double getSampleRate(int, size_t) const override { return rate; }

    string getNativeStreamFormat(int, size_t, double &full_scale) const override {
        full_scale = 2048;
        if (args.count("native")) return args.at("native");
        full_scale = 128;
        return "CS8";
    }

    Stream *setupStream(int, const string &name, const std::vector<size_t> &, const Kwargs &given) override {
        log("setup " + (format = name));
        for (const auto &[key, value] : given) log("stream " + key + " " + value);
        return reinterpret_cast<Stream *>(this);
    }
    int activateStream(Stream *, int, long long, size_t) override { return log("activate"), 0; }
    int deactivateStream(Stream *, int, long long) override { return log("deactivate"), 0; }
    void closeStream(Stream *) override { log("close"); }
};

class TestRadio : public FileRadio {
    static const size_t BACKLOG = 30000, SETTLING = 20000;
    size_t stale_samples = 0;
    bool overflowed = false;

public:
    using FileRadio::FileRadio;

    std::vector<string> listAntennas(int, size_t) const override { return {"RX1", "RX2"}; }
    std::vector<string> listGains(int, size_t) const override { return {"LNA", "VGA"}; }
    void setAntenna(int, size_t, const string &name) override { log("antenna " + name); }
    void setGain(int, size_t, double db) override { log("gain", db); }
    void setGain(int, size_t, const string &name, double db) override { log(name, db); }
    void setBandwidth(int, size_t, double hz) override { log("bandwidth", hz); }
    void setSampleRate(int, size_t, double hz) override { rate = std::min(hz, 2e6); }
    RangeList getFrequencyRange(int, size_t) const override { return {{1e6, 3e9}}; }

    void setFrequency(int, size_t, double hz, const Kwargs &) override {
        tune(hz);
        stale_samples = position ? BACKLOG + SETTLING : 0;
    }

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
        play(stale_samples ? stale : tuned, buffers[0], count);
        stale_samples -= std::min(count, stale_samples);
        flags = args.count("stamps") ? SOAPY_SDR_HAS_TIME : 0;
        time_ns = 1e9 * (position / rate + overflowed * number("step_s"));
        position += count;
        usleep(count / rate * 1e6 / 4);
        return count;
    }
};

// An honest driver, from which each real one departs. It keeps whatever its reader is late for.
class ClockedRadio : public FileRadio {
    std::chrono::steady_clock::time_point started;
    bool active = false;
    double stale_until = 0;

    double taken() const {
        const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - started;
        return active * elapsed.count() * rate * number("delivers", 1);
    }

protected:
    std::vector<std::pair<string, Range>> stages;
    std::map<string, double> gains;
    RangeList reach = {{24e6, 6e9}}, rates = {{1e5, 61.44e6}}, filters;
    double center = 0, filter = 0;
    bool has_agc = true, agc = false, always_waits = false;

    virtual double true_gain_db() const { return SoapySDR::Device::getGain(SOAPY_SDR_RX, 0); }
    static RangeList listed(std::initializer_list<double> megahertz) {
        RangeList list;
        for (double value : megahertz) list.emplace_back(1e6 * value, 1e6 * value);
        return list;
    }

public:
    using FileRadio::FileRadio;

    RangeList getFrequencyRange(int, size_t) const override { return reach; }
    RangeList getSampleRateRange(int, size_t) const override { return rates; }
    RangeList getBandwidthRange(int, size_t) const override { return filters; }
    void setSampleRate(int, size_t, double hz) override { log("rate", rate = hz); }
    void setBandwidth(int, size_t, double hz) override { log("bandwidth", filter = hz); }
    double getBandwidth(int, size_t) const override { return filter; }
    double getFrequency(int, size_t) const override { return center; }
    void setFrequency(int, size_t, double hz, const Kwargs &) override {
        if (active) usleep(1e6 * number("stall_s"));
        tune(center = hz);
        stale_until = taken();
    }

    bool hasGainMode(int, size_t) const override { return has_agc; }
    bool getGainMode(int, size_t) const override { return agc; }
    void setGainMode(int, size_t, bool automatic) override { agc = automatic; }
    std::vector<string> listGains(int, size_t) const override {
        std::vector<string> names;
        for (const auto &stage : stages) names.push_back(stage.first);
        return names;
    }
    Range getGainRange(int, size_t, const string &name) const override {
        return std::find_if(stages.begin(), stages.end(), [&](auto &s) { return s.first == name; })->second;
    }
    void setGain(int, size_t, const string &name, double db) override { log(name, gains[name] = db); }
    double getGain(int, size_t, const string &name) const override {
        return gains.count(name) ? gains.at(name) : getGainRange(0, 0, name).minimum();
    }

    int activateStream(Stream *stream, int, long long, size_t) override {
        started = std::chrono::steady_clock::now(), active = true;
        return FileRadio::activateStream(stream, 0, 0, 0);
    }

    int readStream(Stream *, void *const *buffers, size_t wanted, int &flags, long long &,
                   long timeout_us) override {
        if (unplugged()) return SOAPY_SDR_STREAM_ERROR;
        size_t count = std::min(wanted, MOST_READ);
        const bool is_stale = position < stale_until;
        if (is_stale) count = std::min<size_t>(count, std::ceil(stale_until - position));
        // The first stale sample is slow to come, which must not pass for an empty backlog.
        if (is_stale && !stale_read) usleep(1e5 * number("stall_s"));
        stale_read = is_stale;
        if (const double short_by = position + count - taken(); short_by > 0) {
            if (!timeout_us && !always_waits) return SOAPY_SDR_TIMEOUT;
            usleep(1e6 * short_by / rate / number("delivers", 1));
        }
        const double gain_db = args.count("unity_db") ? true_gain_db() - number("unity_db") : 0;
        play(is_stale ? stale : tuned, buffers[0], count, std::pow(10, gain_db / 20));
        position += count, flags = 0;
        return count;
    }

private:
    bool stale_read = false;
};

// It claims up to 6 GHz, and stays where it was when asked for what a stock chip cannot reach.
struct Pluto : ClockedRadio {
    explicit Pluto(const Kwargs &given) : ClockedRadio(given) {
        stages = {{"PGA", {0, 73}}}, reach = {{70e6, 6e9}}, filters = listed({0.2, 1, 5, 10});
        center = 2400e6, filter = 18e6, always_waits = true;
    }
    void setFrequency(int, size_t, double hz, const Kwargs &) override {
        if (325e6 <= hz && hz <= 3.8e9) ClockedRadio::setFrequency(0, 0, hz, {});
    }
};

// Its filter stays at 18 MHz whatever the rate, it starts in automatic gain, and it always waits.
struct BladeRf : ClockedRadio {
    explicit BladeRf(const Kwargs &given) : ClockedRadio(given) {
        stages = {{"full", {0, 60}}}, filters = {{0.2e6, 56e6}};
        filter = 18e6, agc = always_waits = true;
    }
};

// It echoes any rate, gain and filter, though it rounds the last two down, and tells no filter
// until one is set.
struct HackRf : ClockedRadio {
    explicit HackRf(const Kwargs &given) : ClockedRadio(given) {
        stages = {{"LNA", {0, 40}}, {"AMP", {0, 14}}, {"VGA", {0, 62}}}, has_agc = false;
        rates = listed({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20});
        filters = listed({1.75, 2.5, 3.5, 5, 5.5, 6, 7, 8, 9, 10, 12, 14, 15, 20, 24, 28});
    }
    double true_gain_db() const override {
        const auto floored = [&](auto name, int step) { return int(getGain(0, 0, name)) / step * step; };
        return floored("LNA", 8) + floored("VGA", 2) + 14 * (getGain(0, 0, "AMP") > 0);
    }
};

// It echoes any rate, though it has only two.
struct Airspy : ClockedRadio {
    explicit Airspy(const Kwargs &given) : ClockedRadio(given) {
        stages = {{"LNA", {0, 15}}, {"MIX", {0, 15}}, {"VGA", {0, 15}}};
        rates = listed({10, 2.5}), reach = {{24e6, 1.8e9}};
    }
};

// Its stages are reductions, and it leaves an overall gain to SoapySDR, which adds it to them.
struct SdrPlay : ClockedRadio {
    explicit SdrPlay(const Kwargs &given) : ClockedRadio(given) {
        stages = {{"IFGR", {20, 59}}, {"RFGR", {0, 9}}}, reach = {{1e3, 2e9}};
    }
    double true_gain_db() const override { return 59 - getGain(0, 0, "IFGR") - 6 * getGain(0, 0, "RFGR"); }
};

// Its buffers are set as it is made, and the rates that it lists follow the one that was set.
struct Usrp : ClockedRadio {
    explicit Usrp(const Kwargs &given) : ClockedRadio(given) {
        stages = {{"PGA", {0, 76}}}, filter = 56e6, rates = listed({1, 2, 4, 8, 16});
        log("num_recv_frames", number("num_recv_frames", 16));
    }
    void setSampleRate(int, size_t, double hz) override { rate = hz, rates = listed({hz / 1e6}); }
};

// With no arguments, a driver finds its radio if FOLDER/<its name> exists.
template <typename Radio, const char *name> struct Driver {
    static SoapySDR::KwargsList find(const Kwargs &args) {
        if (args.count("folder")) return {args};
        const char *folder = getenv("TEST_RADIO_FOLDER");
        if (!folder || access((string(folder) + "/" + name).c_str(), F_OK)) return {};
        return {{{"folder", folder}, {"label", string("A test ") + name}, {"serial", "0001"}}};
    }
    static SoapySDR::Device *make(const Kwargs &args) { return new Radio(args); }
    SoapySDR::Registry entry{name, &find, &make, SOAPY_SDR_ABI_VERSION};
};

#define DRIVER(name, Radio) static const char name[] = #name; static Driver<Radio, name> name##_driver;
DRIVER(testradio, TestRadio)
DRIVER(plutosdr, Pluto)
DRIVER(bladerf, BladeRf)
DRIVER(hackrf, HackRf)
DRIVER(airspy, Airspy)
DRIVER(sdrplay, SdrPlay)
DRIVER(uhd, Usrp)
