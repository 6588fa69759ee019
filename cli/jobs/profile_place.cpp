#include "jobs/profile_place.h"

#include "base/text.h"
#include "model/profile.h"

namespace oomwhy {

std::vector<std::string> profile_places(const JobIdentity& job) {
    const std::string own = job.submission.directory.empty() ? "." : job.submission.directory;
    const SubmittedCommand command = CommandReader().read(job.submission, job.name);
    const std::string* option = command.value("--oomwhy-profile");
    std::vector<std::string> places;
    for (const std::string& named : {option != nullptr ? *option : "", std::string(variable("OOMWHY_PROFILE"))}) {
        if (!named.empty()) places.push_back(named[0] == '/' ? named : join({own, named}, "/"));
    }
    places.insert(places.end(), {own, watch_directory(job), "."});
    for (std::string& place : places) place += '/' + profile_directory_name(job.raw_id);
    return places;
}

std::string watch_directory(const JobIdentity& job) {
    const std::string& own = job.submission.directory;
    return own + (ends_with(own, "/") ? ".oomwhy" : "/.oomwhy");
}

} // namespace oomwhy
